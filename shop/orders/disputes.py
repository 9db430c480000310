"""A buyer's bank disputes a payment: the order is held, and a loss is booked."""

from decimal import Decimal

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from core.db import atomic_write
from shop.orders import history, refund_sums, refunds, states, stock
from shop.orders.models import HOLDING_STOCK, Dispute, Order, OrderEvent, Refund, Status
from shop.storefront.money import rounded, written

Kind, State = OrderEvent.Kind, Dispute.State


@atomic_write
def record(order: Order, dispute: Dispute) -> None:
    """Takes an unsaved reading of a dispute. Readings may repeat, skip states or come late."""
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
        history.record(order, Kind.DISPUTED, detail=written(dispute.amount, order.currency))
    elif dispute.state != State.LOST:
        # One that ended well before the shop heard of it is worth no mail.
        history.record(order, Kind.DISPUTE_ENDED, detail=_("The payment stands."), quiet=not known)
        if dispute.lost_at:
            _regain(order, dispute)
    elif dispute.lost_at:
        history.record(order, Kind.DISPUTE_ENDED, detail=_("The payment stays taken back."))
    else:
        _lose(order, dispute)


def _lose(order: Order, dispute: Dispute) -> None:
    """The buyer has the money, so it counts towards any refund that they were owed."""
    dispute.lost_at = timezone.now()
    dispute.save(update_fields=["lost_at"])
    if loss := dispute.amount - _pay_refunds(order, dispute, dispute.amount):
        share = loss / order.refundable if loss < order.refundable else 1
        _book(dispute, loss, refund_sums.tax_left(order) * share)
    is_in_shop = order.status in HOLDING_STOCK and bool(loss)
    if is_in_shop:
        states.move(order, Status.CANCELLED)
        stock.put_back(stock.copies(order.lines.all()))
    history.record(order, Kind.CHARGED_BACK, detail=written(dispute.amount, order.currency))
    if is_in_shop:
        history.record(order, Kind.CANCELLED, quiet=True)
        refunds.owe_the_rest(order, reason=_("The order was cancelled."))


def _regain(order: Order, dispute: Dispute) -> None:
    """A loss was overturned, so the buyer is owed whatever the chargeback had paid them."""
    dispute.lost_at = None
    dispute.save(update_fields=["lost_at"])
    amount, tax = _booked(dispute)
    if amount:
        _book(dispute, -amount, -tax)
    for refund in order.refunds.filter(reference=dispute.reference, state=Refund.State.PAID):
        refunds.mark_failed(refund, error=_("The chargeback that paid it was overturned."))
    if order.status == Status.CANCELLED:
        refunds.owe_the_rest(order, reason=_("The order was cancelled."))


def offset_failed_refunds(order: Order) -> None:
    """For one that fails after a loss: the chargeback has paid it. The caller holds the lock."""
    for dispute in order.disputes.exclude(lost_at=None):
        amount, tax = _booked(dispute)
        if paid := _pay_refunds(order, dispute, amount):
            _book(dispute, -paid, -tax * paid / amount)  # The refund is in the books already.


def _pay_refunds(order: Order, dispute: Dispute, amount: Decimal) -> Decimal:
    covered = refunds.covered_by(order, amount)
    for refund in covered:
        refunds.mark_paid(refund, reference=dispute.reference)
    return sum((refund.amount for refund in covered), Decimal(0))


def _booked(dispute: Dispute) -> tuple[Decimal, Decimal]:
    sums = dispute.chargebacks.aggregate(
        lost=Sum("amount", default=0), its_tax=Sum("tax", default=0)
    )
    return sums["lost"], sums["its_tax"]


def _book(dispute: Dispute, amount: Decimal, tax: Decimal) -> None:
    order = dispute.order
    dispute.chargebacks.create(amount=amount, tax=rounded(tax, order.currency))
    states.update(order, charged_back=order.charged_back + amount)
