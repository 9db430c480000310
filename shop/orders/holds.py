"""How long an unpaid order holds its books, and how many copies unconfirmed buyers may hold.

An unconfirmed buyer is a guest, or a member who has neither paid nor confirmed an email address.
Without these limits, anyone could empty the shop by ordering and never paying.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.mail import canonical_mailbox
from accounts.models import Member
from core.errors import Conflict
from core.redis.rate_limit import client_network
from shop.catalogue.models import Book, Format
from shop.orders import services, stock
from shop.orders.models import (
    HOLDING_STOCK,
    UNCONFIRMED_BUYER,
    UNPAID,
    HoldLock,
    Order,
    OrderLine,
    Payment,
)
from shop.storefront.models import Storefront
from shop.storefront.queries import stripe_keys

# Stripe keeps a payment page open for no less than 30 minutes.
TIME_TO_PAY_ONLINE = timedelta(minutes=40)
# A page that is opened late extends the hold. Only a delayed payment takes it past this.
LONGEST_ONLINE_HOLD = 2 * TIME_TO_PAY_ONLINE + timedelta(minutes=1)


@dataclass(frozen=True)
class HoldLimits:
    """In printed copies."""

    per_order: int
    # For the orders that share a network, an email address or an account.
    per_buyer: int
    # For all unconfirmed buyers together: a share of the shop's copies, or else `at_least`.
    percent_of_shop: int
    at_least: int

    def shop_wide(self, held: int, wanted: int = 0) -> int:
        if held + wanted <= self.at_least:
            return self.at_least  # This saves adding up the whole catalogue.
        for_sale = Book.objects.listed().filter(from_price__isnull=False)
        in_stock: int = for_sale.aggregate(copies=Sum("stock", default=0))["copies"]
        return max(self.at_least, (in_stock + held) * self.percent_of_shop // 100)


PAYING_LATER = HoldLimits(per_order=10, per_buyer=20, percent_of_shop=10, at_least=40)
PAYING_ONLINE = HoldLimits(per_order=40, per_buyer=80, percent_of_shop=20, at_least=120)


def network_digest(member: Member | None, client_address: str) -> str:
    """The value of `Order.placed_from`, which is empty for a confirmed member."""
    if member and member.is_confirmed:
        return ""
    network = client_network(client_address)
    return salted_hmac("placed-from", network, algorithm="sha256").hexdigest()


def days_to_pay(member: Member | None, shop: Storefront) -> int:
    if member and member.is_confirmed:
        return shop.hold_days
    return min(shop.hold_days, shop.guest_hold_days)


def payment_deadline(member: Member | None, *, is_online: bool) -> datetime:
    if is_online:
        return timezone.now() + TIME_TO_PAY_ONLINE
    return timezone.now() + timedelta(days=days_to_pay(member, Storefront.load()))


def delayed_payment_deadline(order: Order, wanted: datetime, *, is_voucher: bool) -> datetime:
    """How long to hold a locked order whose online payment turns out to take days.

    An unconfirmed buyer is then paying later, and gets those limits. A voucher is only a promise
    to pay, so it gets the guests' days. A debit is under way, and is held until it clears.
    """
    if not order.has_unconfirmed_buyer:
        return wanted
    lock()
    if _limit_exceeded(order, list(order.lines.select_related("edition")), is_online=False):
        return order.pay_by or wanted
    days = days_to_pay(None, Storefront.load())
    return min(wanted, order.placed_at + timedelta(days=days)) if is_voucher else wanted


def unconfirmed_holds() -> QuerySet[Order]:
    """The unpaid orders of unconfirmed buyers that hold printed copies now."""
    printed = OrderLine.objects.filter(format=Format.PRINT)
    return Order.objects.filter(UNPAID, UNCONFIRMED_BUYER, pk__in=printed.values("order"))


def copies_in(orders: QuerySet[Order]) -> int:
    lines = OrderLine.objects.filter(order__in=orders, format=Format.PRINT)
    return int(lines.aggregate(copies=Sum("quantity", default=0))["copies"])


def lock() -> None:
    """Unconfirmed buyers order one at a time, so that no race passes a limit. Take it last."""
    HoldLock.objects.select_for_update().get_or_create(pk=1)


def check_limits(order: Order, lines: Sequence[OrderLine]) -> None:
    """Refuses an unconfirmed buyer's order, not yet saved, that would hold too much."""
    is_online = order.payment == Payment.STRIPE and bool(order.total)
    if problem := _limit_exceeded(order, lines, is_online=is_online):
        sentences = [problem]
        can_pay_online = stripe_keys().secret_key and order.total and not is_online
        if can_pay_online and not _limit_exceeded(order, lines, is_online=True):
            sentences.append(_("You can have these books if you pay online."))
        if order.member:
            sentences.append(_("Confirm your email address to lift this limit: see Settings."))
        else:
            sentences.append(_("To lift this limit, sign in with a confirmed email address."))
        raise Conflict(" ".join(sentences))


def _limit_exceeded(order: Order, lines: Sequence[OrderLine], *, is_online: bool) -> str:
    """Says which limit the order would pass, if any."""
    limits = PAYING_ONLINE if is_online else PAYING_LATER
    wanted = stock.printed_copies(lines)
    if not wanted:
        return ""
    if wanted > limits.per_order:
        text = _("We can hold at most %(limit)d books for this order. Please order fewer.")
        return text % {"limit": limits.per_order}
    held = [line for line in _held_lines(is_online=is_online) if line.order_id != order.pk]
    own = [line for line in held if _same_buyer(line.order, order)]
    if _count(own) + wanted > limits.per_buyer:
        return _(
            "We are already holding books for you, or for someone on your network. "
            "Pay for or cancel an earlier order, or order fewer."
        )
    if is_online:
        return ""  # Nobody who pays now is refused because of others: `expire_excess_checkouts`.
    if _count(held) + wanted > limits.shop_wide(_count(held), wanted):
        return _("Too many books are on hold just now. Please order fewer, or try again later.")
    for line in lines:
        if line.edition and not line.is_ebook:
            taken = _count(other for other in held if other.edition_id == line.edition_id)
            if taken + line.quantity > max(limits.per_order, (line.edition.orderable + taken) // 2):
                text = _("Too many copies of “%(title)s” are on hold. Please order fewer.")
                return text % {"title": line.label}
    return ""


def expire_excess_checkouts(newest: Order) -> None:
    """Ends other online checkouts of unconfirmed buyers early, while together they hold too much.

    The network that holds most gives way first. A payment that still comes is a late payment.
    """
    held = _held_lines(is_online=True)
    by_order: Counter[Order] = Counter()
    by_network: Counter[str] = Counter()
    for line in held:
        by_order[line.order] += line.quantity
        by_network[line.order.placed_from] += line.quantity
    excess = _count(held) - PAYING_ONLINE.shop_wide(_count(held))
    for order in sorted(by_order, key=lambda order: (-by_network[order.placed_from], order.pk)):
        if excess > 0 and order != newest:
            services.expire_order(order, even_if_early=True)
            excess -= by_order[order]


def _held_lines(*, is_online: bool) -> list[OrderLine]:
    # A free order counts as paid, but it has cost its buyer nothing.
    cost_nothing = Q(paid_at=None) | Q(total=0)
    orders = Order.objects.filter(UNCONFIRMED_BUYER, cost_nothing, status__in=HOLDING_STOCK)
    lines = OrderLine.objects.filter(order__in=orders, format=Format.PRINT).select_related("order")
    return [line for line in lines if _is_being_paid_online(line.order) == is_online]


def _is_being_paid_online(order: Order) -> bool:
    is_brief = order.pay_by is not None and order.pay_by - order.placed_at <= LONGEST_ONLINE_HOLD
    return order.payment == Payment.STRIPE and is_brief and not order.paid_at


def _same_buyer(one: Order, other: Order) -> bool:
    pairs = [
        (one.placed_from, other.placed_from),
        (canonical_mailbox(one.email), canonical_mailbox(other.email)),
        (one.member_id, other.member_id),
    ]
    return any(first and first == second for first, second in pairs)


def _count(lines: Iterable[OrderLine]) -> int:
    return sum(line.kept_quantity for line in lines)
