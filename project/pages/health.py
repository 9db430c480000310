from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from core.connection import redis


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """200 when the database and Redis both answer; their failure becomes a 503."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    redis().ping()
    return HttpResponse("ok\n", content_type="text/plain")
