"""The health check, and uploaded pictures."""

from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_safe
from django.views.static import serve

from core.redis.client import redis
from core.redis.keys import Expiring

# The write that `/healthz` tries.
PROBE = Expiring("project:health", ttl=timedelta(seconds=1))


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """200 when the database answers and Redis takes a write; their failure becomes a 503."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    redis().set(PROBE.name(), 1, ex=PROBE.seconds)  # A full Redis still answers PING.
    return HttpResponse("ok\n", content_type="text/plain")


# Only what `core.images` names: with no dot in a folder, no path leads out of MEDIA_ROOT.
PICTURE_PATH = r"^media/(?P<path>(?:[a-z0-9]{1,20}/){1,3}[a-z0-9-]{1,100}\.webp)\Z"


@require_safe
@cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)
def picture(request: HttpRequest, path: str) -> HttpResponseBase:
    response = serve(request, path, document_root=str(settings.MEDIA_ROOT))
    response["Content-Type"] = "image/webp"  # Python 3.11 does not know the suffix.
    return response
