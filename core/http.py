"""Helpers for views: showing refusals, redirecting back, and absolute URLs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme

from core.errors import Refusal


@contextmanager
def showing_refusals(request: HttpRequest) -> Iterator[None]:
    """A refusal ends the block, and is shown on the next page."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """A refusal ends the block, and becomes an error of the whole form."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))


def refused_with(refusal: Refusal | None, response: HttpResponse) -> HttpResponse:
    """Gives a response that shows a refusal its status and headers. With none it stays as it is."""
    if refusal:
        response.status_code = refusal.status
        for name, value in refusal.headers.items():
            response[name] = value
    return response


def redirect_back(request: HttpRequest, default: str) -> HttpResponseRedirect:
    """To the form's `next`, if that is a page of this site."""
    target = request.POST.get("next", "")
    is_ours = target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return HttpResponseRedirect(target if is_ours else default)


def number_from(data: QueryDict, name: str) -> int | None:
    text = data.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None


def absolute_url(path: str) -> str:
    """A page's full address, for mail and wherever else there is no request to take it from."""
    return f"{settings.SITE_URL or settings.LISTENING_URL}{path}"
