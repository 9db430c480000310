"""Giving money back, in full or in part, with or without the books."""

import secrets
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import digest, tidy
from shop.orders import history, refund_sums, states, stock
from shop.orders.models import HOLDING_STOCK, Order, OrderEvent, OrderLine, Refund, Status
from shop.orders.refund_sums import Quantities
from shop.storefront.money import rounded, written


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
    is_paid_back: bool = False,
) -> Refund:
    """Refunds these copies, or this amount, or else all that is left. One key refunds once.

    Refunded copies are no longer the buyer's: an e-book closes, and with `restock` a printed
    one is for sale again. The last of the money takes the other paid copies too.
    A `reference` says that the refund was made at Stripe, and is only being recorded.
    """
    states.lock(order)
    if earlier := issued_with(order, key):
        return earlier
    if not reference:
        states.require_undisputed(order)
    if not is_possible(order):
        raise Conflict(_("%(order)s has nothing to refund.") % {"order": order})
    lines = list(OrderLine.objects.filter(order=order))
    everything = {line.pk: line.kept_quantity for line in lines}
    named = {pk: count for pk, count in (quantities or {}).items() if count}
    if any(not 0 < count <= everything.get(pk, 0) for pk, count in named.items()):
        raise Invalid(_("You cannot refund more copies than the buyer still has."))
    if amount is None:
        named = named or everything
        amount = refund_sums.worth(order, lines, named)
    refund_sums.check(amount, order, lines, named)
    tax = refund_sums.tax_in(amount, order, lines, named)
    given_up = refund_sums.given_up(amount, order, lines, named)
    ends_order = refund_sums.ends_order(amount, order, lines, named)
    if restock:
        # Copies that have left the shop go back in stock only if they were named.
        coming_back = given_up if order.status in HOLDING_STOCK else named
        printed = [line for line in lines if not line.is_ebook]
        stock.put_back({x.book_id: coming_back.get(x.pk, 0) for x in printed if x.book_id})
    for line in lines:
        line.refunded_quantity += given_up.get(line.pk, 0)
        line.save(update_fields=["refunded_quantity"])
    if ends_order and order.status != Status.REFUNDED:
        states.move(order, Status.REFUNDED)
    elif order.status in HOLDING_STOCK and all(x.is_ebook for x in lines if x.kept_quantity):
        states.move(order, Status.DELIVERED)
    refund = Refund(amount=amount, tax=tax, reason=tidy(reason)[:300], reference=reference)
    if not amount:  # Free copies: there is nothing to pay back.
        refund.state, refund.paid_at = Refund.State.PAID, timezone.now()
    return _owe(order, refund, key=key, by=by, is_paid_back=is_paid_back)


def issued_with(order: Order, key: str) -> Refund | None:
    return Refund.objects.filter(key_digest=_key_digest(order, key)).first()


def is_possible(order: Order) -> bool:
    """While the shop has some of the money, or the buyer a free copy."""
    if not order.paid_at or order.status == Status.CANCELLED:
        return False
    if order.refundable or order.charged_back:
        return bool(order.refundable)
    return any(line.kept_quantity for line in order.lines.all())


def owe_the_rest(order: Order, *, reason: str, by: Member | None = None) -> None:
    """For an order that was cancelled though paid. The caller holds its lock."""
    if amount := order.refundable:
        tax = refund_sums.tax_in(amount, order, [], {})
        refund = Refund(amount=amount, tax=tax, reason=reason)
        _owe(order, refund, key=secrets.token_hex(), by=by)


def record_surplus(order: Order, amount: Decimal, *, reference: str) -> Refund:
    """Money that went back at Stripe though none was left to refund. The caller holds the lock."""
    refund = Refund(amount=amount, reference=reference)
    return _owe(order, refund, key=f"{reference} surplus", by=None)


def covered_by(order: Order, amount: Decimal) -> list[Refund]:
    """The owed refunds that this much pays, when it has reached the buyer some other way.

    One that it pays only in part is split in two. The caller holds the order's lock.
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
    """Leaves it this amount, and makes another refund of the rest."""
    tax = rounded(refund.tax * amount / refund.amount, refund.order.currency)
    rest = Refund.objects.get(pk=refund.pk)
    rest.pk, rest.key_digest = None, _key_digest(refund.order, secrets.token_hex())
    rest.amount, rest.tax = refund.amount - amount, refund.tax - tax
    rest.save()
    Refund.objects.filter(pk=rest.pk).update(created_at=refund.created_at)  # Its day in the books.
    refund.amount, refund.tax = amount, tax
    refund.save(update_fields=["amount", "tax"])


def _key_digest(order: Order, key: str) -> str:
    return digest(f"{order.pk}\n{key}")


def _owe(
    order: Order, refund: Refund, *, key: str, by: Member | None, is_paid_back: bool = False
) -> Refund:
    is_paid_now = is_paid_back and not refund.paid_at
    if is_paid_now:  # Before the mail is written, which says so.
        refund.state, refund.paid_at = Refund.State.PAID, timezone.now()
    refund.order, refund.key_digest = order, _key_digest(order, key)
    refund.save()
    states.update(order, refunded=order.refunded + refund.amount)
    amount = written(refund.amount, order.currency)
    history.record(
        order, OrderEvent.Kind.REFUND, by=by, detail=f"{amount}. {refund.reason}".strip()
    )
    if is_paid_now:
        history.record(order, OrderEvent.Kind.REFUND_PAID, by=by, detail=amount, quiet=True)
    return refund


@atomic_write
def mark_sent(refund: Refund, *, reference: str) -> None:
    """Stripe has taken it on, so nobody should pay it by hand."""
    states.lock(refund.order)
    owed = Refund.objects.filter(pk=refund.pk).exclude(state=Refund.State.PAID)
    owed.update(state=Refund.State.PENDING, reference=reference, error="")


@atomic_write
def mark_paid(refund: Refund, *, reference: str = "", by: Member | None = None) -> bool:
    """The buyer has the money. False if that was known."""
    if not _change(refund, Refund.State.PAID, reference=reference):
        return False
    if by:
        states.require_undisputed(refund.order)
    detail = written(refund.amount, refund.order.currency)
    history.record(refund.order, OrderEvent.Kind.REFUND_PAID, by=by, detail=detail)
    return True


@atomic_write
def mark_failed(refund: Refund, *, error: str, quiet: bool = False) -> bool:
    """The money is still owed, and someone at the shop must pay it another way."""
    if not _change(refund, Refund.State.FAILED, error=error):
        return False
    order = refund.order
    history.record(order, OrderEvent.Kind.REFUND_FAILED, detail=refund.error, quiet=quiet)
    amount = written(refund.amount, order.currency)
    history.record(order, OrderEvent.Kind.REFUND_OWED, detail=amount, quiet=quiet)
    return True


def _change(refund: Refund, to: Refund.State, *, reference: str = "", error: str = "") -> bool:
    states.lock(refund.order)
    refund.refresh_from_db(fields=["state", "reference", "amount", "tax"])
    if refund.state == to:
        return False
    refund.state, refund.error = to, tidy(error)[:300]
    refund.reference = reference or refund.reference
    refund.paid_at = timezone.now() if to == Refund.State.PAID else None
    refund.save()
    return True
