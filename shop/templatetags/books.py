"""A book's cover, card and reading time."""

from django import template
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from shop.catalogue.cards import macros
from shop.catalogue.models import Book, Edition
from shop.reader.queries import minutes_to_read, reading_speed

register = template.Library()


@register.simple_tag
def cover(book: Book, large: bool = False, edition: Edition | None = None) -> SafeString:
    return SafeString(macros().cover(book, large, edition))


@register.simple_tag
def card(book: Book) -> SafeString:
    return SafeString(macros().card(book))


@register.filter
def time_to_read(words: int, book: Book) -> str:
    """Past an hour it is rounded to five minutes, since it is only an estimate."""
    total = minutes_to_read(words, reading_speed(book))
    hours, rest = divmod(total if total < 60 else 5 * round(total / 5), 60)
    if not hours:
        return _("%(minutes)d min") % {"minutes": rest}
    text = _("%(hours)d h %(minutes)d min") if rest else _("%(hours)d h")
    return text % {"hours": hours, "minutes": rest}
