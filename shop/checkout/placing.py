"""Turning a cart into an order."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from core.errors import Conflict
from core.redis.rate_limit import Rate, count_call
from core.text import digest
from shop.cart.cart import Cart, Line
from shop.cart.ebooks import mark_repeats
from shop.checkout.bill import Bill, bill_for
from shop.checkout.choices import Choices, Offer
from shop.orders import guests, history, holds, payments, stock
from shop.orders.models import Delivery, Order, OrderEvent, OrderLine, Payment, Status
from shop.storefront.models import Storefront

# For unconfirmed members too. Each order is work for the shop, even one that is then cancelled.
GUEST_ORDERS = Rate.parse("100/hour")


def prepare(
    lines: Sequence[Line], choices: Choices, member: Member | None, client_address: str = ""
) -> Bill:
    """What these lines would cost; refuses what `place` would refuse."""
    if not lines:
        raise Conflict(_("Your cart is empty."))
    if problems := problems_with(lines, member):
        raise Conflict(" ".join(problems))
    shop = Storefront.load()
    offer = Offer.of(shop, lines)
    if offer.deliveries == [Delivery.DOWNLOAD]:
        choices = replace(choices, delivery=Delivery.DOWNLOAD)
    if choices.delivery != Delivery.SHIPPING:
        choices = replace(choices, address=None)
    if member:
        choices = replace(
            choices, name=choices.name or str(member), email=choices.email or member.email
        )
    offer.check(choices)
    bill = bill_for(lines, choices, shop)
    if placed_from := _placed_from(member, client_address):
        order = Order(
            member=member,
            placed_from=placed_from,
            email=choices.email,
            payment=choices.payment,
            total=bill.total,
        )
        holds.check(order, bill.lines)
    return bill


def _placed_from(member: Member | None, client_address: str) -> str:
    """Empty unless the buyer is a stranger."""
    return "" if member and member.is_confirmed else holds.network_digest(client_address)


def problems_with(lines: Sequence[Line], member: Member | None) -> list[str]:
    problems = [line.problem for line in mark_repeats(lines, member) if line.problem]
    if member is None and any(line.is_ebook for line in lines):
        problems.append(_("Sign in to buy an e-book, so that it stays yours."))
    return problems


def placed_with(cart: Cart, key: str) -> Order | None:
    return Order.objects.filter(key_digest=_key_digest(cart, key)).first()


def _key_digest(cart: Cart, key: str) -> str:
    return digest(f"{cart.owner}\n{key}")


@atomic_write
def place(
    cart: Cart,
    choices: Choices,
    *,
    key: str,
    member: Member | None,
    agreed: str | None = None,
    client_address: str = "",
    when_new: Callable[[], object] | None = None,
) -> Order:
    """Orders the cart, taking all its stock or none. The same key again gives the same order.

    With `agreed`, a bill's quote, the order is refused if anything differs from what was shown.
    `when_new` is called after the commit, unless the key had already placed the order.
    """
    if member:
        lock_members(member)
    if earlier := placed_with(cart, key):
        return earlier
    checkout_id = cart.checkout_id()
    lines = cart.lines(lock=True)
    # A guest has no row to lock, so a twin of this request may have finished meanwhile.
    if earlier := placed_with(cart, key):
        return earlier
    if Order.objects.filter(checkout_id=checkout_id).exists():
        raise Conflict(_("This cart has just been ordered."))
    if placed_from := _placed_from(member, client_address):
        holds.lock()
    bill = prepare(lines, choices, member, client_address)
    if agreed is not None and agreed != bill.quote:
        raise Conflict(_("A price or your cart has changed. Please check the order again."))
    if placed_from:
        count_call(f"guest-orders:{placed_from}", GUEST_ORDERS)
    stock.remove(stock.copies(bill.lines))
    order = _save(
        bill,
        member,
        key_digest=_key_digest(cart, key),
        checkout_id=checkout_id,
        placed_from=placed_from,
    )
    history.record(order, OrderEvent.Kind.PLACED, by=member)
    if not order.total:
        payments.record_payment(order)
    after_commit(cart.take, {line.item: line.quantity for line in lines})
    if placed_from and order.pay_url:
        after_commit(holds.make_room, order)
    if when_new:
        after_commit(when_new)
    return order


def _save(
    bill: Bill, member: Member | None, *, key_digest: str, checkout_id: str, placed_from: str
) -> Order:
    choices = bill.choices
    is_paid_on_collection = (
        choices.payment == Payment.IN_PERSON and choices.delivery == Delivery.PICKUP
    )
    is_paid_online = choices.payment == Payment.STRIPE and bool(bill.total)
    buyer = member or guests.owner_of(choices.email)
    order = Order.objects.create(
        member=buyer,
        placed_from=placed_from,
        key_digest=key_digest,
        checkout_id=checkout_id,
        status=Status.PLACED if is_paid_on_collection else Status.PENDING,
        pay_by=holds.deadline(member, is_online=is_paid_online),
        name=choices.name,
        email=choices.email,
        phone=choices.phone,
        note=choices.note,
        delivery=choices.delivery,
        payment=choices.payment,
        currency=bill.currency,
        prices_include_tax=bill.prices_include_tax,
        shipping=bill.shipping,
        tax=bill.tax,
        total=bill.total,
        **(asdict(choices.address) if choices.address else {"country": bill.country}),
    )
    for line in bill.lines:
        line.order = order
    OrderLine.objects.bulk_create(bill.lines)
    order.refresh_from_db()  # Amounts then read the same now as ever after.
    order.member = buyer  # Not read again: SQLite refuses a deleted one only at the commit.
    return order
