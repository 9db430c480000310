"""Theme and type size. They are in a cookie, so that a page arrives already wearing them."""

from datetime import timedelta
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from core.http import redirect_back

COOKIE = "reader"  # static/js/reader/look.js writes it too.
THEMES = {"auto": _("Auto"), "light": _("Light"), "sepia": _("Sepia"), "dark": _("Dark")}
SIZES = ("1", "2", "3", "4", "5", "6", "7")


class Look(NamedTuple):
    theme: str
    size: str

    @classmethod
    def checked(cls, theme: str, size: str) -> "Look":
        return cls(theme if theme in THEMES else "auto", size if size in SIZES else "3")


def look_of(request: HttpRequest) -> Look:
    theme, _dot, size = request.COOKIES.get(COOKIE, "").partition(".")
    return Look.checked(theme, size)


@require_POST
def set_look(request: HttpRequest) -> HttpResponse:
    look = Look.checked(request.POST.get("theme", ""), request.POST.get("size", ""))
    response = redirect_back(request, "/")
    response.set_cookie(COOKIE, ".".join(look), max_age=timedelta(days=365), samesite="Lax")
    return response
