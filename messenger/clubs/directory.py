"""Finding clubs. Anyone may see a club's name, description, book and size, private or not."""

from django.db.models import Exists, OuterRef, QuerySet, TextChoices, Value
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.errors import Invalid
from messenger.clubs.models import Club, Standing
from messenger.models import Seat
from messenger.search.finding import holding, terms_of
from shop.models import Book
from social import circles

MAX_QUERY = 200


class Sort(TextChoices):
    ACTIVE = "active", _("Recently active")
    SIZE = "size", _("Largest")


ORDERS = {Sort.ACTIVE: "-conversation__active_at", Sort.SIZE: "-size"}


def _clubs() -> QuerySet[Club]:
    return Club.objects.select_related("conversation", "book")


def get(pk: int) -> Club:
    if pk >= 2**63 or (club := _clubs().filter(pk=pk).first()) is None:
        raise Http404(_("There is no such club."))
    return club


def find(
    viewer: Member | None, text: str = "", sort: Sort = Sort.ACTIVE, *, book: str = ""
) -> QuerySet[Club]:
    """The viewer's own come first, marked `is_own`. `book` is a SKU."""
    if len(text) > MAX_QUERY:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_QUERY})
    clubs = _clubs().filter(holding(terms_of(text))).defer("search_text", "book__description")
    if book:
        clubs = clubs.filter(book__sku=book, book__is_listed=True)
    own = Seat.objects.filter(conversation=OuterRef("pk"), member=viewer)
    marked = clubs.annotate(is_own=Exists(own) if viewer else Value(False))
    return marked.order_by("-is_own", ORDERS[sort], "-pk")


def now_reading(book: Book, limit: int = 3) -> list[Club]:
    """Largest first, in one query."""
    return list(_clubs().filter(book=book).order_by("-size", "-pk")[:limit])


def inviting(member: Member) -> QuerySet[Club]:
    return (
        _clubs()
        .filter(
            standings__member=member,
            standings__kind=Standing.Kind.INVITED,
            standings__inviter__in=circles.visible_to(member),
        )
        .order_by("-pk")
    )
