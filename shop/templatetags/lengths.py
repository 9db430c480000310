from django import template
from django.utils.translation import gettext as _

from shop.catalogue.models import Book
from shop.reading.bearings import minutes, pace

register = template.Library()


@register.filter
def time_to_read(words: int, book: Book) -> str:
    """Past an hour it is rounded to five minutes, since it is only an estimate."""
    total = minutes(words, pace(book))
    hours, rest = divmod(total if total < 60 else 5 * round(total / 5), 60)
    if not hours:
        return _("%(minutes)d min") % {"minutes": rest}
    text = _("%(hours)d h %(minutes)d min") if rest else _("%(hours)d h")
    return text % {"hours": hours, "minutes": rest}
