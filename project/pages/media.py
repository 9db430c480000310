from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from django.views.static import serve

# Only what `core.images` names: with no dot in a folder, no path leads out of MEDIA_ROOT.
PICTURE_PATH = r"^media/(?P<path>(?:[a-z0-9]{1,20}/){1,3}[a-z0-9-]{1,100}\.webp)\Z"


@require_safe
@cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)
def picture(request: HttpRequest, path: str) -> HttpResponseBase:
    response = serve(request, path, document_root=str(settings.MEDIA_ROOT))
    response["Content-Type"] = "image/webp"  # Python 3.11 does not know the suffix.
    return response
