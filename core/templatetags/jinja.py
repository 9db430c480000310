"""Includes a Jinja2 template in a Django one. The parts of the busiest pages are written in it."""

from typing import Any

from django import template
from django.template import Context, engines
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(takes_context=True)
def jinja(context: Context, name: str, /, **values: Any) -> SafeString:
    """As `{% include name with ... %}`."""
    return render_jinja(name, context.flatten() | values)


def render_jinja(name: str, values: dict[Any, Any]) -> SafeString:
    return SafeString(engines["jinja"].get_template(name).render(values))
