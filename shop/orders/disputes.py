"""Disputed payments: the order is put on hold, and a loss is recorded as a chargeback."""

from decimal import Decimal

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from core.db import atomic_write
from shop.orders import refunds, states, stock
from shop.orders.models import HOLDING_STOCK, Dispute, Order, OrderEvent, Refund, Status
from shop.orders.states import record_event
from shop.storefront.money import format_money, round_money

Kind, State = OrderEvent.Kind, Dispute.State


@atomic_write
def record_dispute(order: Order, dispute: Dispute) -> None:
    """Saves what Stripe said of a dispute. Its answers may repeat, skip states or come late."""
    states.lock(order)
    known = order.disputes.filter(reference=dispute.reference).first()
    if known and known.read_at > dispute.read_at:
        return
    dispute.order = order
    dispute.pk, dispute.lost_at = (known.pk, known.lost_at) if known else (None, None)
    dispute.save()
    if known and known.state == dispute.state:
        return
    states.update(order, is_disputed=order.disputes.filter(state__in=Dispute.UNDECIDED).exists())
    if dispute.state in Dispute.UNDECIDED:
        record_event(order, Kind.DISPUTED, detail=format_money(dispute.amount, order.currency))
    elif dispute.state != State.LOST:
        # No mail is sent for one that was won before the shop heard of it.
        record_event(order, Kind.DISPUTE_ENDED, detail=_("The payment stands."), quiet=not known)
        if dispute.lost_at:
            _reverse_loss(order, dispute)
    elif dispute.lost_at:
        record_event(order, Kind.DISPUTE_ENDED, detail=_("The payment stays taken back."))
    else:
        _record_loss(order, dispute)


def _record_loss(order: Order, dispute: Dispute) -> None:
    """The buyer has the money, so it counts towards any refund that they were owed."""
    dispute.lost_at = timezone.now()
    dispute.save(update_fields=["lost_at"])
    if loss := dispute.amount - _pay_refunds(order, dispute, dispute.amount):
        share = loss / order.refundable if loss < order.refundable else 1
        _add_chargeback(dispute, loss, refunds.remaining_tax(order) * share)
    is_in_shop = order.status in HOLDING_STOCK and bool(loss)
    if is_in_shop:
        states.move(order, Status.CANCELLED)
        stock.release(order)
    record_event(order, Kind.CHARGED_BACK, detail=format_money(dispute.amount, order.currency))
    if is_in_shop:
        record_event(order, Kind.CANCELLED, quiet=True)
        refunds.refund_remainder(order, reason=_("The order was cancelled."))


def _reverse_loss(order: Order, dispute: Dispute) -> None:
    """A loss was overturned, so the buyer is owed whatever the chargeback had paid them."""
    dispute.lost_at = None
    dispute.save(update_fields=["lost_at"])
    amount, tax = _chargeback_sums(dispute)
    if amount:
        _add_chargeback(dispute, -amount, -tax)
    for refund in order.refunds.filter(reference=dispute.reference, state=Refund.State.PAID):
        refunds.mark_refund_failed(refund, error=_("The chargeback that paid it was overturned."))
    if order.status == Status.CANCELLED:
        refunds.refund_remainder(order, reason=_("The order was cancelled."))


def offset_failed_refunds(order: Order) -> None:
    """A refund that fails after a loss has been paid by the chargeback. Needs the order's lock."""
    for dispute in order.disputes.exclude(lost_at=None):
        amount, tax = _chargeback_sums(dispute)
        if paid := _pay_refunds(order, dispute, amount):
            # The refund is already in the accounts, so it must not count twice.
            _add_chargeback(dispute, -paid, -tax * paid / amount)


def _pay_refunds(order: Order, dispute: Dispute, amount: Decimal) -> Decimal:
    covered = refunds.allocate_to_refunds(order, amount)
    for refund in covered:
        refunds.mark_refund_paid(refund, reference=dispute.reference)
    return sum((refund.amount for refund in covered), Decimal(0))


def _chargeback_sums(dispute: Dispute) -> tuple[Decimal, Decimal]:
    sums = dispute.chargebacks.aggregate(
        lost=Sum("amount", default=0), its_tax=Sum("tax", default=0)
    )
    return sums["lost"], sums["its_tax"]


def _add_chargeback(dispute: Dispute, amount: Decimal, tax: Decimal) -> None:
    order = dispute.order
    dispute.chargebacks.create(amount=amount, tax=round_money(tax, order.currency))
    states.update(order, charged_back=order.charged_back + amount)
