"""Giving money back, in full or in part, with or without the books."""

import secrets
from collections.abc import Mapping
from decimal import Decimal

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict, Invalid
from core.text import digest, tidy
from core.transactions import atomic_write
from shop.orders import history, states, stock
from shop.orders.models import HOLDING_STOCK, Order, OrderEvent, OrderLine, Refund, Status
from shop.storefront.money import rounded, written

# Copies by the id of their order line.
Quantities = Mapping[int, int]


def worth(order: Order, quantities: Quantities) -> Decimal:
    """What these copies were charged at, tax included. The last ones bring the shipping too."""
    lines = list(order.lines.all())
    if all(quantities.get(line.pk, 0) == line.kept_quantity for line in lines):
        return order.refundable
    amount = Decimal(0)
    for line in lines:
        charged = line.total + (0 if order.prices_include_tax else line.tax)
        amount += charged * quantities.get(line.pk, 0) / line.quantity
    return min(rounded(amount, order.currency), order.refundable)


@atomic_write
def issue(
    order: Order,
    *,
    key: str,
    quantities: Quantities | None = None,
    amount: Decimal | None = None,
    restock: bool = True,
    reason: str = "",
    by: Member | None = None,
    reference: str = "",
) -> Refund:
    """Refunds these copies, or this amount, or else all that is left. One key refunds once.

    Refunded copies are no longer the buyer's: an e-book closes, and with `restock` a printed
    one is for sale again. Once all the money is given back, that goes for every copy.
    """
    states.lock(order)
    key_digest = digest(f"{order.pk}\n{key}")
    if earlier := Refund.objects.filter(key_digest=key_digest).first():
        return earlier
    if not order.refundable or not states.can_move(order, Status.REFUNDED):
        raise Conflict(_("%(order)s has nothing to refund.") % {"order": order})
    lines = list(OrderLine.objects.filter(order=order))
    everything = {line.pk: line.kept_quantity for line in lines}
    quantities = {pk: count for pk, count in (quantities or {}).items() if count}
    if any(not 0 < count <= everything.get(pk, 0) for pk, count in quantities.items()):
        raise Invalid(_("You cannot refund more copies than the buyer still has."))
    if amount is None:
        amount = worth(order, quantities or everything)
        quantities = quantities or everything
    _check(order, amount)
    is_last = amount == order.refundable
    # Copies that have left the shop go back in stock only if they were named.
    coming_back = everything if is_last and order.status in HOLDING_STOCK else quantities
    if restock:
        printed = [line for line in lines if line.book_id and not line.is_ebook]
        stock.put_back({line.book_id or 0: coming_back.get(line.pk, 0) for line in printed})
    for line in lines:
        line.refunded_quantity += (everything if is_last else quantities).get(line.pk, 0)
        line.save(update_fields=["refunded_quantity"])
    if is_last:
        states.move(order, Status.REFUNDED)
    return _owe(order, amount, key_digest, reason, by, reference)


def _check(order: Order, amount: Decimal) -> None:
    if not 0 < amount <= order.refundable:
        limit = written(order.refundable, order.currency)
        raise Invalid(_("Refund more than nothing, and at most %(limit)s.") % {"limit": limit})
    if amount != rounded(amount, order.currency):
        raise Invalid(_("%(currency)s has no such fractions.") % {"currency": order.currency})


def owe_the_rest(order: Order, *, reason: str, by: Member | None = None) -> None:
    """For an order that was cancelled though paid. The caller holds its lock."""
    if order.refundable:
        _owe(order, order.refundable, digest(secrets.token_hex()), reason, by, "")


def _owe(
    order: Order, amount: Decimal, key_digest: str, reason: str, by: Member | None, reference: str
) -> Refund:
    # The tax goes back in proportion, reckoned on the running sum so that the parts add up.
    tax_so_far = order.refunds.aggregate(tax=Sum("tax", default=0))["tax"]
    tax = rounded(order.tax * (order.refunded + amount) / order.total, order.currency) - tax_so_far
    refund = Refund.objects.create(
        order=order,
        key_digest=key_digest,
        amount=amount,
        tax=tax,
        reason=tidy(reason)[:300],
        reference=reference,
    )
    states.update(order, refunded=order.refunded + amount)
    detail = f"{written(amount, order.currency)}. {refund.reason}".strip()
    history.record(order, OrderEvent.Kind.REFUND, by=by, detail=detail)
    return refund


@atomic_write
def mark_paid(refund: Refund, *, reference: str = "", by: Member | None = None) -> bool:
    """The buyer has the money. False if that was known."""
    if not _change(refund, Refund.State.PAID, reference=reference):
        return False
    detail = written(refund.amount, refund.order.currency)
    history.record(refund.order, OrderEvent.Kind.REFUND_PAID, by=by, detail=detail)
    return True


@atomic_write
def mark_failed(refund: Refund, *, error: str) -> bool:
    """The money is still owed, and someone at the shop must pay it another way."""
    if not _change(refund, Refund.State.FAILED, error=error):
        return False
    history.record(refund.order, OrderEvent.Kind.REFUND_FAILED, detail=refund.error)
    return True


def _change(refund: Refund, to: Refund.State, *, reference: str = "", error: str = "") -> bool:
    states.lock(refund.order)
    refund.refresh_from_db(fields=["state", "reference"])
    if refund.state == to:
        return False
    refund.state, refund.error = to, tidy(error)[:300]
    refund.reference = reference or refund.reference
    refund.paid_at = timezone.now() if to == Refund.State.PAID else None
    refund.save()
    return True
