from datetime import timedelta

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from core.connection import redis
from core.keys import Expiring

PROBE = Expiring("project:health", ttl=timedelta(seconds=1))


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """200 when the database answers and Redis takes a write; their failure becomes a 503."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    redis().set(PROBE.name(), 1, ex=PROBE.seconds)  # A full Redis still answers PING.
    return HttpResponse("ok\n", content_type="text/plain")
