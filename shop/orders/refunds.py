"""Refunds: what one comes to, issuing it, and recording whether the money reached the buyer."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import digest, tidy
from shop.catalogue.models import Reason
from shop.orders import invoices, states, stock
from shop.orders.models import HOLDING_STOCK, Order, OrderEvent, OrderLine, Refund, Status
from shop.orders.states import record_event
from shop.storefront.money import format_money, round_money

Kind = OrderEvent.Kind
Quantities = Mapping[int, int]  # Copies by the id of their order line.

# For this long after a refund, staff must confirm that the next is not the same one again.
DUPLICATE_WINDOW = timedelta(hours=24)


@dataclass(frozen=True)
class RefundCalculator:
    """The sums of a refund, given the order's lines and the copies that were chosen, if any."""

    order: Order
    lines: Sequence[OrderLine]
    chosen: Quantities

    def value(self) -> Decimal:
        """What the chosen copies cost, with tax. The last copies bring the shipping too."""
        order = self.order
        if _covers(self.chosen, self.lines):
            return order.refundable
        amount, _tax = self._charged()
        return min(round_money(amount, order.currency), order.refundable)

    def check(self, amount: Decimal) -> None:
        order = self.order
        if self.chosen and amount == 0 == self.value():  # Free copies are refunded at nothing.
            return
        if not 0 < amount <= order.refundable:
            limit = format_money(order.refundable, order.currency)
            raise Invalid(_("Refund more than nothing, and at most %(limit)s.") % {"limit": limit})
        if amount != round_money(amount, order.currency):
            raise Invalid(_("%(currency)s has no such fractions.") % {"currency": order.currency})

    def tax(self, amount: Decimal) -> Decimal:
        """At the chosen copies' rates, or else in proportion. The last refund takes the rest."""
        if not amount:
            return amount
        order, left = self.order, remaining_tax(self.order)
        if amount == order.refundable:
            return left
        charged, tax = self._charged()
        if not charged:
            charged, tax = order.refundable, left
        return min(round_money(tax * amount / charged, order.currency), left)

    def refunded_copies(self, amount: Decimal) -> Quantities:
        """The last of the money takes every copy, except free ones that were left unchosen."""
        if amount < self.order.refundable:
            return self.chosen
        rest = {
            line.pk: line.kept_quantity for line in self.lines if line.net_total or not self.chosen
        }
        return {**self.chosen, **rest}

    def ends_order(self, amount: Decimal) -> bool:
        may_end = amount == self.order.refundable or self.order.status in HOLDING_STOCK
        return may_end and _covers(self.refunded_copies(amount), self.lines)

    def _charged(self) -> tuple[Decimal, Decimal]:
        """The whole amount that the chosen copies were charged at, and the tax in it."""
        order, price, tax = self.order, Decimal(0), Decimal(0)
        for line in self.lines:
            price += line.worth(self.chosen.get(line.pk, 0), order.currency)
            tax += line.tax * self.chosen.get(line.pk, 0) / line.quantity
        printed = [line for line in self.lines if not line.is_ebook]
        if order.status in HOLDING_STOCK and _covers(self.chosen, printed):  # No parcel will go.
            price += order.shipping
            tax += order.tax - sum(line.tax for line in self.lines)
        return price if order.prices_include_tax else price + tax, tax


def _covers(copies: Quantities, lines: Sequence[OrderLine]) -> bool:
    return all(copies.get(line.pk, 0) == line.kept_quantity for line in lines)


def remaining_tax(order: Order) -> Decimal:
    """The tax that no refund or chargeback has taken."""
    refunded: Decimal = order.refunds.aggregate(tax=Sum("tax", default=0))["tax"]
    lost: Decimal = order.disputes.aggregate(tax=Sum("chargebacks__tax", default=0))["tax"]
    return order.tax - refunded - lost


def can_refund(order: Order) -> bool:
    """True while the shop has some of the money, or the buyer has a free copy."""
    if not order.paid_at or order.status == Status.CANCELLED:
        return False
    if order.refundable or order.charged_back:
        return bool(order.refundable)
    return any(line.kept_quantity for line in order.lines.all())


def recent_refund(order: Order) -> Refund | None:
    return order.refunds.filter(created_at__gt=timezone.now() - DUPLICATE_WINDOW).last()


# Issuing


@atomic_write
def issue_refund(
    order: Order,
    *,
    key: str,
    quantities: Quantities | None = None,
    amount: Decimal | None = None,
    restock: bool = True,
    reason: str = "",
    by: Member | None = None,
    reference: str = "",
    is_paid_back: bool = False,
) -> Refund:
    """Refunds these copies, or this amount, or else all that is left. One key refunds once.

    Refunded copies are no longer the buyer's: an e-book closes, and with `restock` a printed
    one is for sale again. The last of the money takes the other paid copies too.
    A `reference` says that the refund was made at Stripe, and is only being recorded.
    """
    states.lock(order)
    if earlier := _refund_with_key(order, key):
        return earlier
    if not reference:
        states.require_undisputed(order)
    if not can_refund(order):
        raise Conflict(_("%(order)s has nothing to refund.") % {"order": order})
    lines = list(OrderLine.objects.filter(order=order))
    everything = {line.pk: line.kept_quantity for line in lines}
    chosen = {pk: count for pk, count in (quantities or {}).items() if count}
    if any(not 0 < count <= everything.get(pk, 0) for pk, count in chosen.items()):
        raise Invalid(_("You cannot refund more copies than the buyer still has."))
    if amount is None and not chosen:
        chosen = everything
    sums = RefundCalculator(order, lines, chosen)
    if amount is None:
        amount = sums.value()
    sums.check(amount)
    tax, copies, ends_order = (
        sums.tax(amount),
        sums.refunded_copies(amount),
        sums.ends_order(amount),
    )

    # Copies that have left the shop go back in stock only if they were chosen.
    returned = copies if order.status in HOLDING_STOCK else chosen
    stock.put_back(order, copies, Reason.REFUND, by=by, restocked=returned if restock else {})
    for line in lines:
        line.refunded_quantity += copies.get(line.pk, 0)
        line.save(update_fields=["refunded_quantity"])
    states.update_waiting(order)
    if ends_order and order.status != Status.REFUNDED:
        states.move(order, Status.REFUNDED)
    else:
        states.deliver_if_only_ebooks(order)
    refund = Refund(amount=amount, tax=tax, reason=tidy(reason)[:300], reference=reference)
    if not amount:  # Free copies leave nothing to pay back.
        refund.state, refund.paid_at = Refund.State.PAID, timezone.now()
    _save_refund(order, refund, key=key, by=by, is_paid_back=is_paid_back)
    invoices.issue_credit_note(
        refund, [(copies[each.pk], each.label) for each in lines if copies.get(each.pk)]
    )
    return refund


@atomic_write
def issue_unless_duplicate(
    order: Order, *, key: str, amount: Decimal, besides: int | None, **options: Any
) -> Refund | None:
    """As `issue_refund`, but returns None if there is a recent refund whose id is not `besides`.

    Going Back and sending the form again gets a new key, so it looks just like a second refund.
    """
    states.lock(order)
    if earlier := _refund_with_key(order, key):
        return earlier
    recent = recent_refund(order)
    # An amount that no longer fits goes on, to be refused with the reason.
    if recent and recent.pk != besides and amount <= order.refundable:
        return None
    return issue_refund(order, key=key, amount=amount, **options)


def refund_remainder(order: Order, *, reason: str, by: Member | None = None) -> None:
    """Refunds what was paid for an order that is cancelled. The caller holds its lock."""
    if amount := order.refundable:
        refund = Refund(amount=amount, tax=remaining_tax(order), reason=reason)
        _save_refund(order, refund, key=secrets.token_hex(), by=by)
        kept = [
            (line.kept_quantity, line.label) for line in order.lines.all() if line.kept_quantity
        ]
        invoices.issue_credit_note(refund, kept)


def record_excess_refund(order: Order, amount: Decimal, *, reference: str) -> Refund:
    """Records money that Stripe gave back beyond what was left. The caller holds the lock."""
    refund = Refund(amount=amount, reference=reference)
    return _save_refund(order, refund, key=f"{reference} surplus", by=None)


def _key_digest(order: Order, key: str) -> str:
    return digest(f"{order.pk}\n{key}")


def _refund_with_key(order: Order, key: str) -> Refund | None:
    return Refund.objects.filter(key_digest=_key_digest(order, key)).first()


def _save_refund(
    order: Order, refund: Refund, *, key: str, by: Member | None, is_paid_back: bool = False
) -> Refund:
    is_paid_now = is_paid_back and not refund.paid_at
    if is_paid_now:  # This comes before the event, whose mail says that it is paid.
        refund.state, refund.paid_at = Refund.State.PAID, timezone.now()
    refund.order, refund.key_digest = order, _key_digest(order, key)
    refund.save()
    states.update(order, refunded=order.refunded + refund.amount)
    amount = format_money(refund.amount, order.currency)
    record_event(order, Kind.REFUND, by=by, detail=f"{amount}. {refund.reason}".strip())
    if is_paid_now:
        record_event(order, Kind.REFUND_PAID, by=by, detail=amount, quiet=True)
    return refund


# Paying back


def allocate_to_refunds(order: Order, amount: Decimal) -> list[Refund]:
    """The owed refunds that are covered by money which has reached the buyer some other way.

    One that is covered only in part is split in two. The caller holds the order's lock.
    """
    not_sent = Q(state=Refund.State.FAILED) | Q(state=Refund.State.PENDING, reference="")
    covered = []
    for refund in sorted(order.refunds.filter(not_sent), key=lambda owed: owed.amount != amount):
        if not amount:
            break
        if refund.amount > amount:
            _split(refund, amount)
        covered.append(refund)
        amount -= refund.amount
    return covered


def _split(refund: Refund, amount: Decimal) -> None:
    """Reduces the refund to this amount, and makes another, of the same date, for the rest."""
    tax = round_money(refund.tax * amount / refund.amount, refund.order.currency)
    rest = Refund.objects.get(pk=refund.pk)
    rest.pk, rest.key_digest = None, _key_digest(refund.order, secrets.token_hex())
    rest.amount, rest.tax = refund.amount - amount, refund.tax - tax
    rest.save()
    Refund.objects.filter(pk=rest.pk).update(created_at=refund.created_at)
    refund.amount, refund.tax = amount, tax
    refund.save(update_fields=["amount", "tax"])


@atomic_write
def mark_refund_sent(refund: Refund, *, reference: str) -> None:
    """Stripe has accepted it, so nobody should pay it by hand."""
    states.lock(refund.order)
    owed = Refund.objects.filter(pk=refund.pk).exclude(state=Refund.State.PAID)
    owed.update(state=Refund.State.PENDING, reference=reference, error="")


@atomic_write
def mark_refund_paid(refund: Refund, *, reference: str = "", by: Member | None = None) -> bool:
    """The buyer has the money. Returns False if that was already recorded."""
    if not _set_state(refund, Refund.State.PAID, reference=reference):
        return False
    if by:
        states.require_undisputed(refund.order)
    amount = format_money(refund.amount, refund.order.currency)
    record_event(refund.order, Kind.REFUND_PAID, by=by, detail=amount)
    return True


@atomic_write
def mark_refund_failed(refund: Refund, *, error: str, quiet: bool = False) -> bool:
    """The money is still owed, and someone at the shop must pay it another way."""
    if not _set_state(refund, Refund.State.FAILED, error=error):
        return False
    amount = format_money(refund.amount, refund.order.currency)
    record_event(refund.order, Kind.REFUND_FAILED, detail=refund.error, quiet=quiet)
    record_event(refund.order, Kind.REFUND_OWED, detail=amount, quiet=quiet)
    return True


def _set_state(refund: Refund, to: Refund.State, *, reference: str = "", error: str = "") -> bool:
    states.lock(refund.order)
    refund.refresh_from_db(fields=["state", "reference", "amount", "tax"])
    if refund.state == to:
        return False
    refund.state, refund.error = to, tidy(error)[:300]
    refund.reference = reference or refund.reference
    refund.paid_at = timezone.now() if to == Refund.State.PAID else None
    refund.save()
    return True
