"""A chapter's pictures, for those who may read it."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from accounts.requests import signed_in
from accounts.sessions import public_page
from core.text import digest
from shop.reading.access import access_to

# An SVG opened by itself is a page of this site. Under this policy it can only be drawn.
INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


@require_safe
# No shared cache keeps one, and a browser asks each time, so a refund closes them too.
@cache_control(private=True, no_cache=True)
@public_page  # type: ignore[arg-type]
def picture(request: HttpRequest, sku: str, number: int, name: str) -> HttpResponseBase:
    access = access_to(sku, signed_in(request))
    chapter = access.chapter(number, with_text=False)
    if not access.may_read(chapter):
        raise Http404
    found = get_object_or_404(chapter.illustrations, name=name)
    tag = f'"{digest(f"{found.pk} {found.file.name}")[:32]}"'
    response: HttpResponseBase | None = get_conditional_response(request, etag=tag)
    if response is None:
        try:
            response = FileResponse(found.file.open(), content_type=found.content_type)
        except FileNotFoundError as error:
            raise Http404 from error
    response["ETag"] = tag
    response["Content-Security-Policy"] = INERT
    return response
