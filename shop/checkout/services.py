"""Quoting a cart, and placing it as an order."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from core.errors import Conflict, Invalid
from core.redis.rate_limit import Rate, count_call
from core.text import digest
from shop.cart.cart import Cart, Line
from shop.checkout import queries
from shop.checkout.bill import Bill, Choices, calculate_bill
from shop.discounts.queries import check_code_exists
from shop.orders import discounts, holds, stock
from shop.orders.models import (
    Delivery,
    DiscountUse,
    Order,
    OrderEvent,
    OrderLine,
    Payment,
    Status,
    Terms,
)
from shop.orders.queries import member_with_email
from shop.orders.services import record_payment
from shop.orders.states import must_wait, record_event
from shop.storefront.models import Storefront

# This limits unconfirmed members too. Even an order that is cancelled is work for the shop.
GUEST_ORDERS = Rate.parse("100/hour")


def quote_order(
    lines: Sequence[Line],
    choices: Choices,
    member: Member | None,
    client_address: str = "",
    *,
    lock: bool = False,
) -> Bill:
    """What these lines would cost. It refuses whatever `place_order` would refuse.

    With `lock`, the discounts that it counts on stay available until the commit.
    """
    if not lines:
        raise Conflict(_("Your cart is empty."))
    if problems := queries.cart_problems(lines, member):
        raise Conflict(" ".join(problems))
    shop = Storefront.load()
    options = queries.CheckoutOptions(shop, lines)
    if options.deliveries == [Delivery.DOWNLOAD]:
        choices = replace(choices, delivery=Delivery.DOWNLOAD)
    if choices.delivery == Delivery.DOWNLOAD and choices.address and choices.address.country:
        choices = replace(choices, address=replace(choices.address, street="", city=""))
    elif choices.delivery != Delivery.SHIPPING:
        choices = replace(choices, address=None)
    if member:
        choices = replace(
            choices, name=choices.name or str(member), email=choices.email or member.email
        )
    if by_field := options.problems(choices):
        raise Invalid(" ".join(f"{field}: {text}" for field, text in by_field.items()))
    if choices.code:
        check_code_exists(choices.code, member, client_address)
    buyer = member or member_with_email(choices.email)
    limits = partial(
        discounts.limit_problem,
        member_id=buyer.pk if buyer else None,
        email=choices.email,
        lock=lock,
    )
    bill = replace(calculate_bill(lines, choices, shop, limits), terms=queries.current_terms())
    if placed_from := holds.network_digest(member, client_address):
        if choices.payment == Payment.IN_PERSON and any(line.awaited for line in bill.lines):
            raise Conflict(
                _("To pre-order and pay at the shop, sign in with a confirmed email address.")
            )
        order = Order(
            member=member,
            placed_from=placed_from,
            email=choices.email,
            payment=choices.payment,
            total=bill.total,
        )
        holds.check_limits(order, bill.lines)
    return bill


@atomic_write
def place_order(
    cart: Cart,
    choices: Choices,
    *,
    key: str,
    member: Member | None,
    quote: str | None = None,
    client_address: str = "",
    agrees_to_terms: bool = False,
    on_created: Callable[[Order], object] | None = None,
) -> Order:
    """Orders the cart, taking all its stock or none. The same key again gives the same order.

    Given the `quote` of a bill, it refuses the order if anything differs from that bill.
    `on_created` is called after the commit, unless the key had already placed the order.
    """
    if member:
        lock_members(member)
    if earlier := queries.order_with_key(cart, key):
        return earlier
    checkout_id = cart.checkout_id()
    lines = cart.lines(lock=True)
    # A guest has no row to lock, so a duplicate of this request may have finished meanwhile.
    if earlier := queries.order_with_key(cart, key):
        return earlier
    if Order.objects.filter(checkout_id=checkout_id).exists():
        raise Conflict(_("This cart has just been ordered."))
    if placed_from := holds.network_digest(member, client_address):
        holds.lock()
    bill = quote_order(lines, choices, member, client_address, lock=True)
    if quote is not None and quote != bill.quote:
        raise Conflict(_("A price or your cart has changed. Please check the order again."))
    if placed_from:
        count_call(f"guest-orders:{placed_from}", GUEST_ORDERS)
    order = create_order(
        bill,
        member,
        key_digest=queries.key_digest(cart, key),
        checkout_id=checkout_id,
        placed_from=placed_from,
        terms=_stored_terms(bill.terms) if agrees_to_terms and bill.terms else None,
    )
    stock.take(order, bill.lines, by=member)
    record_event(order, OrderEvent.Kind.PLACED, by=member)
    if not order.total:
        record_payment(order)
    after_commit(cart.subtract, lines)
    if placed_from and order.pay_url:
        after_commit(holds.expire_excess_checkouts, order)
    if on_created:
        after_commit(on_created, order)
    return order


def _stored_terms(pages: list[tuple[str, str]]) -> Terms:
    return Terms.objects.get_or_create(digest=digest(str(pages)), defaults={"pages": pages})[0]


def create_order(
    bill: Bill,
    member: Member | None,
    *,
    key_digest: str,
    checkout_id: str,
    placed_from: str,
    terms: Terms | None = None,
) -> Order:
    choices = bill.choices
    is_paid_on_collection = (
        choices.payment == Payment.IN_PERSON and choices.delivery == Delivery.PICKUP
    )
    is_paid_online = choices.payment == Payment.STRIPE and bool(bill.total)
    buyer = member or member_with_email(choices.email)
    is_waiting = must_wait(bill.lines)
    pay_by = holds.payment_deadline(member, is_online=is_paid_online)
    order = Order.objects.create(
        member=buyer,
        placed_from=placed_from,
        key_digest=key_digest,
        checkout_id=checkout_id,
        status=Status.PLACED if is_paid_on_collection else Status.PENDING,
        is_waiting=is_waiting,
        # Nobody is asked to come and pay before there is something to collect.
        pay_by=None if is_waiting and choices.payment == Payment.IN_PERSON else pay_by,
        name=choices.name,
        email=choices.email,
        phone=choices.phone,
        note=choices.note,
        delivery=choices.delivery,
        payment=choices.payment,
        currency=bill.currency,
        prices_include_tax=bill.prices_include_tax,
        discount=bill.discount,
        service=bill.service,
        shipping=bill.shipping,
        shipping_tax_percent=bill.shipping_tax_percent,
        tax_region=bill.place.region[:100],
        terms=terms,
        tax=bill.tax,
        total=bill.total,
        **(asdict(choices.address) if choices.address else {"country": bill.place.country}),
    )
    for line in bill.lines:
        line.order = order
    OrderLine.objects.bulk_create(bill.lines)
    if bill.discounts:
        for use in bill.discounts:
            use.order = order
        DiscountUse.objects.bulk_create(bill.discounts)
        discounts.recount_uses(order)
    order.refresh_from_db()  # This gives the amounts the decimal places that later reads will see.
    # Reading the buyer again could fail: SQLite notices a deleted one only at the commit.
    order.member = buyer
    return order
