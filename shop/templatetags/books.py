"""A book's cover, card and reading time. The HTML is built here because templates are too slow."""

from collections.abc import Iterable
from html import escape

from django import template
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from core.images import Picture
from shop.catalogue.models import Availability, Book, Edition
from shop.reader.queries import minutes_to_read, reading_speed
from shop.templatetags.money import money

register = template.Library()

COVER_PROPORTION = 0.6667
LARGE_IMAGE = 'sizes="(min-width: 44rem) 20rem, 13rem" fetchpriority="high"'
SMALL_IMAGE = 'sizes="auto, (min-width: 56rem) 11rem, (min-width: 32rem) 30vw, 45vw" loading="lazy"'


@register.simple_tag
def cover(book: Book, large: bool = False, edition: Edition | None = None) -> SafeString:
    if picture := (edition and edition.cover_picture) or book.cover_picture:
        return SafeString(_cover_image(picture, large))
    return SafeString(
        f'<span class="cover {book.cover_style}" aria-hidden="true">'
        f'<span class="cover-title" dir="auto">{escape(book.cover_title)}</span>'
        f'<span class="cover-author" dir="auto">{escape(book.byline)}</span></span>'
    )


@register.simple_tag
def card(book: Book, numbered: bool = False) -> SafeString:
    """`numbered` adds the book's number in its series."""
    number = ""
    if numbered and book.series_number:
        label = _("Book %(number)s") % {"number": book.series_number}
        number = f'<span class="card-number">{escape(label)}</span> '
    return SafeString(
        f'<a class="card" href="{escape(book.get_absolute_url())}">{cover(book)} {number}'
        f'<span class="card-title"><bdi>{escape(book.title)}</bdi></span> '
        f'<span class="card-author"><bdi>{escape(book.byline)}</bdi></span> '
        f'<span class="card-price">{_prices(book)}</span></a>'
    )


@register.simple_tag
def cards(books: Iterable[Book], numbered: bool = False) -> SafeString:
    return SafeString("".join(f"<li>{card(book, numbered)}</li>" for book in books))


@register.filter
def time_to_read(words: int, book: Book) -> str:
    """Past an hour it is rounded to five minutes, since it is only an estimate."""
    total = minutes_to_read(words, reading_speed(book))
    hours, rest = divmod(total if total < 60 else 5 * round(total / 5), 60)
    if not hours:
        return _("%(minutes)d min") % {"minutes": rest}
    text = _("%(hours)d h %(minutes)d min") if rest else _("%(hours)d h")
    return text % {"hours": hours, "minutes": rest}


def _cover_image(picture: Picture, large: bool) -> str:
    shape = " tall" if picture.proportion < COVER_PROPORTION else ""
    width, height = picture.size
    return (
        f'<span class="cover pictured{shape}" aria-hidden="true">'
        f'<img src="{escape(picture.url)}" srcset="{escape(picture.srcset)}" '
        f'width="{width}" height="{height}" alt="" {LARGE_IMAGE if large else SMALL_IMAGE}></span>'
    )


def _prices(book: Book) -> str:
    if book.from_price is None:
        return escape(_("Read online") if book.has_chapters else _("Not for sale"))
    price = money(book.from_price)
    text = escape(_("from %(price)s") % {"price": price} if book.has_price_range else price)
    if book.availability == "in-stock":
        return text
    return f"{text} <em>{escape(str(Availability(book.availability).label))}</em>"
