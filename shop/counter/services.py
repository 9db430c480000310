"""Scanning onto a sheet, and finishing it as a sale, a delivery or a stocktake."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal

from django.db.models import Max, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.batches import batched, grouped
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import digest, tidy
from shop.cart.cart import MAX_LINES, MAX_QUANTITY
from shop.catalogue.models import Edition, Reason, StockMovement
from shop.catalogue.stock import lock_editions, move_stock
from shop.checkout.services import create_order
from shop.counter import queries
from shop.counter.models import Kind, Sheet, SheetLine
from shop.orders import invoices, states, stock
from shop.orders.models import Order, OrderEvent, Payment, Status
from shop.storefront.models import Storefront
from shop.storefront.money import format_money

SHEET_LIFETIME = timedelta(days=7)
SMALLEST_BARCODE = 10**10


def sale_with_key(by: Member, key: str) -> Order | None:
    return Order.objects.filter(key_digest=_key_digest(by, key)).first()


def _key_digest(by: Member, key: str) -> str:
    return digest(f"counter:{by.pk}\n{key}")


@atomic_write
def sell(
    copies: Mapping[int, int],
    payment: Payment,
    *,
    key: str,
    by: Member,
    total: Decimal | None = None,
    code: str = "",
) -> Order:
    """Sells these copies, by edition id, or none of them. The same key gives the same order.

    Given the `total` that the customer was told, it refuses the sale at any other.
    """
    lock_members(by)
    if earlier := sale_with_key(by, key):
        return earlier
    editions = lock_editions(copies)
    if not copies or len(editions) < len(copies):
        raise Conflict(_("There is nothing to sell, or an edition has just been deleted."))
    for pk, quantity in copies.items():
        if problem := sale_problem(editions[pk], quantity):
            raise Conflict(problem)
    sold = {editions[pk]: quantity for pk, quantity in copies.items()}
    bill = queries.bill_for(sold, Storefront.load(), payment, code, lock=True)
    amount = format_money(bill.total, bill.currency)
    if total is not None and total != bill.total:
        raise Conflict(_("Nothing was sold, because the total has changed to %s.") % amount)
    order = create_order(
        bill,
        None,
        placed_from="",
        key_digest=_key_digest(by, key),
        checkout_id=secrets.token_hex(16),
    )
    states.update(order, status=Status.COLLECTED, paid_at=order.placed_at, pay_by=None)
    stock.take(order, bill.lines, by=by)
    invoices.issue_invoice(order)
    states.record_event(order, OrderEvent.Kind.PAID, by=by, detail=amount)
    return order


def sale_problem(edition: Edition, quantity: int) -> str:
    if edition.price is None:
        return _("“%(title)s” has no price.") % {"title": edition}
    if edition.stock >= quantity:
        return ""
    about = {"title": edition, "stock": edition.stock}
    if orders := ", ".join(f"#{number}" for number in queries.not_packed(edition.pk)[:10]):
        text = _("“%(title)s” has %(stock)d left to sell. The rest is ordered: %(orders)s.")
        return text % (about | {"orders": orders})
    if edition.stock:
        return _("“%(title)s” has only %(stock)d in stock.") % about
    return _("“%(title)s” is not in stock.") % about


def _lock(sheet: Sheet) -> Sheet:
    """The first scan saves a sheet."""
    new = {"kind": sheet.kind, "opened_by_id": sheet.opened_by_id}
    return Sheet.objects.select_for_update().get_or_create(key=sheet.key, defaults=new)[0]


def _lock_open(sheet: Sheet) -> Sheet:
    if (sheet := _lock(sheet)).finished_at:
        raise Conflict(_("That was finished on another screen. Scan it again."))
    return sheet


@atomic_write
def put(sheet: Sheet, edition: Edition, quantity: int | None, *, is_more: bool = False) -> None:
    """Sets an edition's copies on the sheet, or adds to them. None takes its line off."""
    sheet = _lock_open(sheet)
    line = sheet.lines.filter(edition=edition).first() or SheetLine(sheet=sheet, edition=edition)
    if quantity is None or (quantity + is_more * line.quantity == 0 and sheet.kind != Kind.COUNT):
        sheet.lines.filter(edition=edition).delete()
        return
    line.quantity, line.scanned_at = quantity + is_more * line.quantity, timezone.now()
    if not 0 <= line.quantity <= MAX_QUANTITY:
        raise Invalid(_("Choose from 1 to %(limit)d copies.") % {"limit": MAX_QUANTITY})
    if sheet.kind == Kind.SALE and not line.pk and sheet.lines.count() >= MAX_LINES:
        raise Conflict(_("A sale holds at most %(limit)d titles.") % {"limit": MAX_LINES})
    if sheet.kind == Kind.COUNT and not (line.pk and is_more):
        _note_expected([line])
    line.save()


@atomic_write
def set_discount_code(sheet: Sheet, code: str) -> None:
    sheet = _lock_open(sheet)
    sheet.discount_code = code
    sheet.save(update_fields=["discount_code"])


def _last_movement() -> int:
    return StockMovement.objects.aggregate(last=Max("pk"))["last"] or 0


def _note_expected(lines: list[SheetLine]) -> None:
    editions = lock_editions([line.edition_id for line in lines])
    expected = {e.pk: count for e, count in queries.on_shelves(editions.values()).items()}
    last = _last_movement()
    for line in lines:
        line.expected, line.last_movement = expected.get(line.edition_id, 0), last


@atomic_write
def count_the_rest_as_none(sheet: Sheet) -> None:
    """For a stocktake of the whole shop: what was not scanned is not there."""
    sheet = _lock_open(sheet)
    for ids in batched(
        list(queries.not_counted(sheet).order_by("book").values_list("pk", flat=True)), 500
    ):
        lines = [SheetLine(sheet=sheet, edition_id=pk) for pk in ids]
        _note_expected(lines)
        SheetLine.objects.bulk_create(lines)


@atomic_write
def add_found_copies(sheet: Sheet, edition: Edition, *, by: Member, are_extra: bool) -> None:
    """The customer holds copies that the ledger does not know of.

    An ordered copy is on the shelf until it is packed. `are_extra` says that these are others.
    """
    line = _lock_open(sheet).lines.filter(edition=edition).first()
    if line and (locked := lock_editions([edition.pk]).get(edition.pk)):
        if locked.order_lines.filter(awaited__gt=0).exists():
            raise Conflict(_("Pre-orders wait for “%s”. Receive it as a delivery first.") % locked)
        if not are_extra and queries.not_packed(locked.pk):
            raise Conflict(_("This copy of “%s” may be one that has been ordered.") % locked)
        found, note = max(0, line.quantity - locked.stock), _("Found at the counter")
        move_stock(
            [StockMovement(edition=locked, change=found, reason=Reason.COUNT, by=by, note=note)]
        )


@atomic_write
def finish_sale(
    sheet: Sheet, payment: Payment, *, by: Member, total: Decimal, cash_given: Decimal | None
) -> None:
    if (sheet := _lock(sheet)).finished_at:
        return
    sheet.cash_given = cash_given if payment == Payment.CASH else None
    if sheet.cash_given is not None and sheet.cash_given < total:
        raise Invalid(_("The cash given is less than the total."))
    if sheet.cash_given is not None and sheet.cash_given >= SMALLEST_BARCODE:
        raise Invalid(_("The cash given looks like a barcode."))
    copies = dict(sheet.lines.order_by("pk").values_list("edition", "quantity"))
    sheet.order = sell(copies, payment, key=sheet.key, by=by, total=total, code=sheet.discount_code)
    sheet.finished_at = timezone.now()
    sheet.save()


@atomic_write
def finish_stock(sheet: Sheet, *, by: Member, note: str) -> None:
    """Puts a delivery or a stocktake in the ledger. A delivery fills pre-orders at once."""
    if (sheet := _lock(sheet)).finished_at:
        return
    if not (lines := list(sheet.lines.all())):
        raise Invalid(_("Nothing has been scanned."))
    editions = lock_editions([line.edition_id for line in lines])
    last = _last_movement()
    if sheet.kind == Kind.DELIVERY:
        reason, changes = Reason.DELIVERY, {line.edition_id: line.quantity for line in lines}
    else:
        reason, changes = Reason.COUNT, _differences(lines)
    # Missing copies that are ordered already cannot be taken off. Somebody must tell the buyers.
    short = {pk: -n - editions[pk].stock for pk, n in changes.items() if -n > editions[pk].stock}
    changes = {pk: n + short.get(pk, 0) for pk, n in changes.items() if n + short.get(pk, 0)}
    why = {"reason": reason, "by": by, "note": tidy(note)[:200]}
    move_stock([StockMovement(edition=editions[pk], change=n, **why) for pk, n in changes.items()])
    taken = StockMovement.objects.filter(pk__gt=last, reason=Reason.SALE, by=None)
    filled = taken.values_list("edition", "order_number", "change")
    sheet.result = {
        "added": sum(change for change in changes.values() if change > 0),
        "removed": -sum(change for change in changes.values() if change < 0),
        "filled": [[number, -n, str(editions[pk])] for pk, number, n in filled if pk in changes],
        "short": [[n, str(editions[pk]), queries.not_packed(pk)] for pk, n in short.items()],
    }
    sheet.finished_at = timezone.now()
    sheet.save()


def _differences(lines: list[SheetLine]) -> dict[int, int]:
    """A figure that was counted, typed or imported since the scan may have corrected the same
    error. That is neither done twice nor undone.
    """
    since = min(line.last_movement for line in lines)
    counts = StockMovement.objects.filter(pk__gt=since, reason__in=[Reason.COUNT, Reason.IMPORT])
    later = grouped(
        (edition, (pk, change))
        for edition, pk, change in counts.values_list("edition", "pk", "change")
    )
    differences = {}
    for line in lines:
        corrected = sum(change for pk, change in later[line.edition_id] if pk > line.last_movement)
        is_same_error = corrected * line.difference >= 0 and abs(corrected) < abs(line.difference)
        differences[line.edition_id] = line.difference - corrected if is_same_error else 0
    return differences


def discard(sheet: Sheet) -> None:
    Sheet.objects.filter(key=sheet.key, finished_at=None).delete()


def delete_old_sheets() -> None:
    """An unfinished delivery or stocktake is somebody's work, and stays."""
    old = timezone.now() - SHEET_LIFETIME
    Sheet.objects.filter(Q(finished_at__lt=old) | Q(kind=Kind.SALE, opened_at__lt=old)).delete()
