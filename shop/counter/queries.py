"""What a scan means, what a sale comes to, and what should be on the shelves."""

from collections.abc import Collection, Mapping
from functools import partial

from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.cart.cart import Line
from shop.catalogue.models import Book, Edition, EditionFormat, StockMovement
from shop.catalogue.queries import editions_with_code
from shop.checkout.bill import Bill, Choices, calculate_bill
from shop.counter.models import Sheet
from shop.orders.discounts import limit_problem
from shop.orders.models import Delivery, OrderLine, Payment, Status
from shop.search.queries import find_as_you_type
from shop.storefront.models import Storefront

MAX_FOUND = 8
# The copies of these orders have left the stock, but not yet the shelves.
NOT_PACKED = [Status.PENDING, Status.PLACED]


def printed(editions: QuerySet[Edition]) -> QuerySet[Edition]:
    return (
        editions.exclude(format=EditionFormat.EBOOK)
        .select_related("book")
        .defer("book__description")
    )


def scanned(code: str, *, is_sale: bool) -> list[Edition]:
    """The editions that a SKU or ISBN may mean. A used copy that is gone is not sold again."""
    found = sorted(printed(editions_with_code(code)), key=lambda each: (each.is_used, each.pk))
    # A shop's own label names one edition, but an ISBN that is also a SKU may be any of them.
    own = [each for each in found if each.sku == code and each.isbn != code]
    return own or [e for e in found if e.stock or not (is_sale and e.is_used)] or found


def searched(text: str) -> list[Edition]:
    """The search index has only listed books, and the counter also handles the others."""
    ids = find_as_you_type(text, MAX_FOUND)
    unlisted = Book.objects.filter(is_listed=False, title__icontains=text)
    ids += unlisted.values_list("pk", flat=True)[:MAX_FOUND]
    editions = printed(Edition.objects.filter(book__in=ids))
    return sorted(editions, key=lambda each: (ids.index(each.book_id), each.is_used, each.pk))


def edition_to_sell(code: str) -> Edition:
    """For a program, which cannot be asked which one it means."""
    if not (found := scanned(code, is_sale=True)):
        raise Invalid(_("No printed edition has the SKU or ISBN %s.") % code)
    if len(stocked := [edition for edition in found if edition.stock]) > 1:
        skus = ", ".join(edition.sku for edition in stocked)
        raise Invalid(
            _("%(code)s could be any of %(skus)s. Give the SKU.") % {"code": code, "skus": skus}
        )
    return (stocked or found)[0]


def bill_for(
    copies: Mapping[Edition, int],
    shop: Storefront,
    payment: Payment = Payment.CASH,
    code: str = "",
    *,
    lock: bool = False,
) -> Bill:
    lines = [Line(edition, quantity) for edition, quantity in copies.items()]
    choices = Choices(Delivery.COUNTER, payment, name=_("Counter sale"), code=code)
    return calculate_bill(
        lines, choices, shop, partial(limit_problem, member_id=None, email="", lock=lock)
    )


def on_shelves(editions: Collection[Edition]) -> dict[Edition, int]:
    """How many of each a stocktake should find."""
    lines = OrderLine.objects.filter(edition__in=editions, order__status__in=NOT_PACKED).order_by()
    copies = Sum("quantity") - Sum("refunded_quantity") - Sum("awaited")
    ordered = dict(lines.values_list("edition").annotate(copies=copies))
    return {edition: edition.stock + ordered.get(edition.pk, 0) for edition in editions}


def not_packed(edition_id: int) -> list[int]:
    """The numbers of the orders whose copies of it should still be on the shelves."""
    lines = OrderLine.objects.filter(edition=edition_id, order__status__in=NOT_PACKED)
    return list(lines.order_by("order").values_list("order", flat=True))


def not_counted(sheet: Sheet) -> QuerySet[Edition]:
    """Editions in stock that a stocktake has not met. Any that came in meanwhile is left out."""
    stocked = Edition.objects.filter(stock__gt=0).exclude(pk__in=sheet.lines.values("edition"))
    arrived = StockMovement.objects.filter(at__gte=sheet.opened_at, change__gt=0)
    return stocked.exclude(pk__in=arrived.values("edition"))
