"""The uses of discounts, and their limits. An order keeps its uses until it is closed unpaid."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.mail import canonical_mailbox
from core.db import atomic_write
from shop.discounts.models import Discount
from shop.orders.models import DiscountUse, Order, Status


def buyer_digest(email: str) -> str:
    mailbox = canonical_mailbox(email)
    return email and salted_hmac("discount-buyer", mailbox, algorithm="sha256").hexdigest()


def uses_of(discount: Discount) -> QuerySet[DiscountUse]:
    return discount.uses.exclude(order__status=Status.CANCELLED)


def limit_problem(
    discount: Discount, member_id: int | None, email: str, *, lock: bool = False
) -> str:
    """Why it cannot be used once more, if so. With `lock`, that holds until the commit."""
    if not (discount.max_uses or discount.max_uses_per_buyer):
        return ""
    if lock:
        try:
            discount = Discount.objects.select_for_update().get(pk=discount.pk)
        except Discount.DoesNotExist:
            return _("It has ended.")
    if discount.max_uses and uses_of(discount).count() >= discount.max_uses:
        return _("It has been used up.")
    if discount.max_uses_per_buyer and (member_id or email):
        by_member = Q(order__member=member_id) if member_id else Q()
        own = uses_of(discount).filter(by_member | (Q(buyer=buyer_digest(email)) if email else Q()))
        if own.count() >= discount.max_uses_per_buyer:
            return _("You have used it as often as one buyer may.")
    return ""


def may_use_again(order: Order) -> bool:
    """For an expired order whose payment has come after all."""
    used = _discounts_of(order)
    return not any(limit_problem(each, order.member_id, order.email, lock=True) for each in used)


def recount_uses(order: Order) -> None:
    """Call it when an order has been placed, cancelled or revived."""
    recount(_discounts_of(order))


@atomic_write
def recount(discounts: Iterable[Discount]) -> None:
    ids = [each.pk for each in discounts if each.max_uses or each.is_used_up]
    for discount in Discount.objects.select_for_update().filter(pk__in=ids).order_by("pk"):
        is_used_up = bool(discount.max_uses and uses_of(discount).count() >= discount.max_uses)
        if is_used_up != discount.is_used_up:  # A write expires the cached pages.
            Discount.objects.filter(pk=discount.pk).update(is_used_up=is_used_up)


def _discounts_of(order: Order) -> QuerySet[Discount]:
    return Discount.objects.filter(uses__order=order).order_by("pk")
