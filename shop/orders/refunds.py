"""Giving money back, in full or in part, with or without the books."""

import secrets
from collections.abc import Mapping, Sequence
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
    amount, _tax = _charged(order, lines, quantities)
    return min(rounded(amount, order.currency), order.refundable)


def _charged(
    order: Order, lines: Sequence[OrderLine], quantities: Quantities
) -> tuple[Decimal, Decimal]:
    """For these copies: the whole amount, and the tax in it."""
    price = tax = Decimal(0)
    for line in lines:
        price += line.price * quantities.get(line.pk, 0)
        tax += line.tax * quantities.get(line.pk, 0) / line.quantity
    return price if order.prices_include_tax else price + tax, tax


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
    if earlier := Refund.objects.filter(key_digest=_key_digest(order, key)).first():
        return earlier
    if not order.refundable:
        raise Conflict(_("%(order)s has nothing to refund.") % {"order": order})
    lines = list(OrderLine.objects.filter(order=order))
    everything = {line.pk: line.kept_quantity for line in lines}
    quantities = {pk: count for pk, count in (quantities or {}).items() if count}
    if any(not 0 < count <= everything.get(pk, 0) for pk, count in quantities.items()):
        raise Invalid(_("You cannot refund more copies than the buyer still has."))
    if amount is None:
        quantities = quantities or everything
        amount = worth(order, quantities)
    _check(order, amount)
    tax = _tax_in(amount, order, lines, quantities)
    is_last = amount == order.refundable
    # Copies that have left the shop go back in stock only if they were named.
    coming_back = everything if is_last and order.status in HOLDING_STOCK else quantities
    if restock:
        printed = [line for line in lines if not line.is_ebook]
        stock.put_back({x.book_id: coming_back.get(x.pk, 0) for x in printed if x.book_id})
    for line in lines:
        line.refunded_quantity += (everything if is_last else quantities).get(line.pk, 0)
        line.save(update_fields=["refunded_quantity"])
    _close_if_done(order, lines, is_last=is_last)
    refund = Refund(amount=amount, tax=tax, reason=tidy(reason)[:300], reference=reference)
    return _owe(order, refund, key=key, by=by)


def _close_if_done(order: Order, lines: Sequence[OrderLine], *, is_last: bool) -> None:
    kept = [line for line in lines if line.kept_quantity]
    nothing_to_pack = order.status in HOLDING_STOCK and all(line.is_ebook for line in kept)
    if nothing_to_pack or (is_last and order.status != Status.REFUNDED):
        states.move(order, Status.DELIVERED if kept else Status.REFUNDED)


def _tax_in(
    amount: Decimal, order: Order, lines: Sequence[OrderLine], quantities: Quantities
) -> Decimal:
    """At the rates of the copies named, or else in proportion. The last refund takes the rest."""
    left: Decimal = order.tax - order.refunds.aggregate(tax=Sum("tax", default=0))["tax"]
    charged, tax = _charged(order, lines, quantities)
    if not charged or amount == order.refundable:
        charged, tax = order.refundable, left
    return min(rounded(tax * amount / charged, order.currency), left)


def _check(order: Order, amount: Decimal) -> None:
    if not 0 < amount <= order.refundable:
        limit = written(order.refundable, order.currency)
        raise Invalid(_("Refund more than nothing, and at most %(limit)s.") % {"limit": limit})
    if amount != rounded(amount, order.currency):
        raise Invalid(_("%(currency)s has no such fractions.") % {"currency": order.currency})


def owe_the_rest(order: Order, *, reason: str, by: Member | None = None) -> None:
    """For an order that was cancelled though paid. The caller holds its lock."""
    if amount := order.refundable:
        refund = Refund(amount=amount, tax=_tax_in(amount, order, [], {}), reason=reason)
        _owe(order, refund, key=secrets.token_hex(), by=by)


def _key_digest(order: Order, key: str) -> str:
    return digest(f"{order.pk}\n{key}")


def _owe(order: Order, refund: Refund, *, key: str, by: Member | None) -> Refund:
    refund.order, refund.key_digest = order, _key_digest(order, key)
    refund.save()
    states.update(order, refunded=order.refunded + refund.amount)
    detail = f"{written(refund.amount, order.currency)}. {refund.reason}".strip()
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
