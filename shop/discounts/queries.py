"""The offers that run now, which books a discount covers, and finding one by its code."""

from collections.abc import Collection

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.batches import grouped
from core.cache.memory import cached, cached_each
from core.cache.topics import CATALOGUE, READERS
from core.cache.versions import expire_at, version_of
from core.errors import Conflict
from core.redis.rate_limit import Rate, client_network, count_call, require_calls_left
from shop.catalogue.models import Book, Tagging
from shop.catalogue.tag_expression import Expression
from shop.discounts.models import MAX_CODE, Discount, clean_code

WRONG_CODES = Rate.parse("30/hour")


class CodeRefused(Conflict):
    pass


def current_offers() -> list[Discount]:
    version = version_of(CATALOGUE)

    def read() -> list[Discount]:
        now = timezone.now()
        offers = Discount.objects.filter(
            Q(ends_at=None) | Q(ends_at__gt=now), code=None, is_active=True
        )
        changes = [
            at for each in offers for at in (each.starts_at, each.ends_at) if at and at > now
        ]
        if version and changes:  # Whatever shows them is cached under this version.
            expire_at(CATALOGUE, min(changes))
        return [each for each in sorted(offers, key=lambda o: o.pk) if not each.why_not_now()]

    return cached("offers", version, read)


def offers_on(book: Book) -> list[Discount]:
    return [offer for offer in current_offers() if covered_books(offer, [book.pk])]


def covered_books(discount: Discount, books: Collection[int]) -> set[int]:
    if not (discount.shelf_id or discount.tags):
        return set(books)
    version = version_of(CATALOGUE, *[READERS] * bool(discount.shelf_id))
    key = "covered", discount.shelf_id, discount.tags
    found = cached_each(key, version, [*books], lambda some: _coverage(discount, some))
    return {book for book, is_covered in found.items() if is_covered}


def _coverage(discount: Discount, books: list[int]) -> dict[int, bool]:
    if discount.shelf_id:
        on_it = Book.objects.filter(
            pk__in=books,
            entries__shelves=discount.shelf_id,
            entries__shelves__is_featured=True,
            entries__member__is_staff=True,
        )
        listed = set(on_it.values_list("pk", flat=True))
        return {book: book in listed for book in books}
    rows = Tagging.objects.filter(book__in=books).values_list(
        "book", "tag__slug", "tag__former_slugs__slug"
    )
    slugs = grouped((book, slug) for book, *names in rows for slug in names)
    expression = Expression.parse(discount.tags)
    return {book: expression.matches(slugs.get(book, [])) for book in books}


def with_code(typed: str) -> Discount | None:
    code = clean_code(typed)
    return Discount.objects.filter(code=code).first() if 0 < len(code) <= MAX_CODE else None


def check_code_exists(typed: str, member: Member | None, client_address: str) -> None:
    """For a buyer, who may try only so many wrong ones."""
    who = member.pk if member and member.is_confirmed else client_network(client_address)
    caller = f"wrong-codes:{who}"
    require_calls_left(caller, WRONG_CODES)
    if not with_code(typed):
        count_call(caller, WRONG_CODES)
        raise unknown_code(typed)


def unknown_code(typed: str) -> CodeRefused:
    return CodeRefused(_("There is no discount code “%s”.") % clean_code(typed)[:MAX_CODE])
