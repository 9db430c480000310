"""A rating's stars and a review's text."""

import re
from decimal import Decimal
from html import escape

from django import template
from django.template.defaultfilters import floatformat
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

register = template.Library()

# A mark that is never closed hides the rest, so that a typo reveals no spoiler.
SPOILER = re.compile(r"\|\|(.*?)(?:\|\||\Z)", re.DOTALL)
MAX_SPOILERS = 50


@register.filter
def star_fills(rating: Decimal | None) -> list[tuple[int, int]]:
    """Each star's number, and how many of its quarters are filled."""
    quarters = round((rating or 0) * 4)
    return [(star + 1, min(max(quarters - 4 * star, 0), 4)) for star in range(5)]


@register.simple_tag
def stars(rating: Decimal) -> SafeString:
    fills = [fill for _number, fill in star_fills(rating)]
    number = f"{rating.normalize():f}"
    label = _("%(number)s of 5 stars") % {"number": floatformat(number, len(number[2:]))}
    return format_html(
        '<span class="stars" role="img" aria-label="{0}" title="{0}">{1}</span>',
        label,
        SafeString("".join(f'<span class="star fill-{fill}"></span>' for fill in fills)),
    )


@register.simple_tag
def review_text(text: str, length: int | None = None) -> SafeString:
    """Escaped, cut to `length`, and with each ||passage|| folded away."""
    if length and len(text) > length:
        text = text[:length].rstrip("| \n") + "…"
    parts = SPOILER.split(text, maxsplit=MAX_SPOILERS)
    if "||" in parts[-1]:
        parts[-1:] = [*parts[-1].split("||", 1), ""]
    fold = f'<details class="spoiler"><summary>{escape(_("Spoiler"))}</summary>'
    return SafeString(
        "".join(
            f"{fold}{escape(part)}</details>" if index % 2 else escape(part)
            for index, part in enumerate(map(str.strip, parts))
        )
    )
