"""The Jinja2 environment, with the filters and functions that Django's templates have as tags."""

from collections.abc import Callable, Hashable
from datetime import date as Date
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.template import defaultfilters
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.html import format_html
from jinja2 import ChainableUndefined, Environment, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from core.cache.pages import cached_fragment
from shop.storefront.queries import site_url
from shop.templatetags.money import money
from social.reviews.text import spoiler_parts, star_fills


def environment(**options: Any) -> Environment:
    # As in Django's templates, what is missing is empty.
    options |= {"undefined": ChainableUndefined, "extensions": ["jinja2.ext.i18n"]}
    jinja = Environment(**options)
    jinja.install_gettext_translations(translation, newstyle=True)  # type: ignore[attr-defined]
    jinja.globals.update(_=translate, url=url, site_url=site_url)
    jinja.globals.update(csrf_input=csrf_input, querystring=querystring)
    jinja.globals.update(public_fragment=public_fragment)
    jinja.filters.update(date=date, floatformat=defaultfilters.floatformat, intcomma=intcomma)
    jinja.filters.update(money=money, spoiler_parts=spoiler_parts, star_fills=star_fills)
    return jinja


# The header alone has fifteen links and as many labels. A site has one language.
_reverse = lru_cache(4096)(reverse)
_label = cache(lambda text: Markup(translation.gettext(text)))


def translate(text: str, **values: object) -> Markup:
    return _label(text) % values if values else _label(text)


def url(name: str, *args: object) -> str:
    return _reverse(name, args=args)


def date(value: Date, format: str | None = None) -> str:
    local = timezone.localtime(value) if isinstance(value, datetime) else value
    return defaultfilters.date(local, format)


@pass_context
def csrf_input(context: Context) -> str:
    """With the page's one token. Django's own `csrf_input` would mask a new one for each form."""
    field = '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
    return format_html(field, context["csrf_token"])


@pass_context
def querystring(context: Context, **changes: object) -> str:
    query = context["request"].GET.copy()
    for name, value in changes.items():
        query.setlist(name, [] if value is None else [value])
    return f"?{query.urlencode()}"


@pass_context
def public_fragment(context: Context, *key: Hashable, caller: Callable[[], str]) -> str:
    """Caches a block that is the same for everyone at this path."""
    return cached_fragment(context["request"], key, caller)
