"""Absolute and canonical URLs, for search engines and link previews."""

from django import template
from django.template import Context
from django.utils.encoding import escape_uri_path

from shop.storefront.queries import site_url

register = template.Library()


@register.simple_tag(takes_context=True)
def absolute_url(context: Context, path: str) -> str:
    return site_url(context["request"], path)


@register.simple_tag(takes_context=True)
def canonical_url(context: Context) -> str:
    """The page's URL with no query but its page number. A search has no canonical URL."""
    request = context.get("request")
    if not request or not request.resolver_match or request.GET.keys() & {"q", "tags", "sort"}:
        return ""
    path = context.get("canonical") or escape_uri_path(request.path)
    number = getattr(context.get("page"), "number", 1)
    return site_url(request, f"{path}?page={number}" if number > 1 else path)
