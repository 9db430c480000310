"""Sending, reading and erasing notices, and the notices about follows, likes, orders and stock.

A notice has a key, so an event that the outbox delivers twice makes only one.
"""

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import services as accounts_services
from accounts.mail import queue_mail
from accounts.models import Member
from core.db import after_commit, atomic_write
from core.http import absolute_url
from core.text import digest
from messenger.inbox.models import Delivery
from messenger.inbox.services import acknowledge_read, deliver_to, invalidate_inboxes
from messenger.mail import confirmed_addresses
from messenger.notices.models import Notice
from messenger.pubsub import publish_to_member
from shop.alerts.models import StockAlert
from shop.orders.models import OrderEvent, Payment
from shop.storefront.models import Storefront
from social.graph.models import Follow, FollowRequest
from social.reviews.models import ReviewLike
from social.reviews.queries import likes_visible_to

ALERTS_AT_ONCE = 500
ORDER_TEXTS = {
    OrderEvent.Kind.PAID: gettext_lazy("Your payment for order %(number)s has arrived."),
    OrderEvent.Kind.ARRIVED: gettext_lazy("Your pre-order %(number)s has arrived."),
    OrderEvent.Kind.RELEASED: gettext_lazy("“%(detail)s” is out, and in your library."),
    OrderEvent.Kind.READY: gettext_lazy("Order %(number)s is ready to collect."),
    OrderEvent.Kind.SHIPPED: gettext_lazy("Order %(number)s is on its way. %(detail)s"),
    OrderEvent.Kind.CANCELLED: gettext_lazy("The shop cancelled order %(number)s. %(detail)s"),
    OrderEvent.Kind.EXPIRED: gettext_lazy(
        "Order %(number)s was not paid in time, and is cancelled."
    ),
    OrderEvent.Kind.REFUND: gettext_lazy("A refund on order %(number)s: %(detail)s"),
}


@atomic_write
def send_notice(
    member: Member, *, kind: str, key: str, text: str, url: str, about: Member | None = None
) -> None:
    """Delivers a notice to the member's inbox, unless they already got this kind and key.

    Pass `about` if the text names a member, so that the notice is erased with their account.
    """
    accounts_services.lock_members(member)
    notice, is_new = Notice.objects.get_or_create(
        member=member,
        key_digest=digest(f"{kind} {key}"),
        defaults={"kind": kind, "text": text[:700], "url": url, "about": about},
    )
    if is_new:
        deliver_to(member, Delivery(notice=notice))


@atomic_write
def mark_notices_read(member: Member, upto: int) -> None:
    """`upto` is a notice's id. A member's notices are made under a lock, so ids are in order."""
    if Notice.objects.unread_by(member).filter(pk__lte=upto).update(is_read=True):
        acknowledge_read(member)
        after_commit(publish_to_member, member.pk, "read", {"conversation": None})


@atomic_write
def erase_notices(notices: QuerySet[Notice]) -> None:
    """The rows stay, empty, so that the numbers in each inbox have no gap."""
    recipients = set(notices.values_list("member", flat=True))
    notices.update(text="", url="", is_read=True)
    invalidate_inboxes(recipients)
    for recipient in recipients:
        after_commit(publish_to_member, recipient, "read", {"conversation": None})


def name_in_notice(member: Member) -> str:
    """Includes the username, since anyone can take any name. Unconfirmed members are not named."""
    if not member.is_confirmed:
        return _("A new member")
    return f"{member.name} (@{member.username})" if member.name else f"@{member}"


# Follows and likes


@atomic_write
def notify_of_follow(follow: Follow) -> None:
    """Once for each pair of members, however often one follows and unfollows the other."""
    follower, followed = follow.follower, follow.followed
    if not (follower.is_confirmed or follow.was_approved):
        return  # The event is sent again once the follower is confirmed.
    accounts_services.lock_members(follower, followed)
    # A block takes the same locks and deletes the follow, so no notice crosses a block.
    if not Follow.objects.filter(pk=follow.pk).exists():
        return
    if follow.was_approved:
        text = _("%(who)s has approved your request to follow them.")
        _notify_about(followed, follower, "follow-approved", text, followed.get_absolute_url())
    elif follower.is_active:
        text = _("%(who)s now follows you.")
        _notify_about(follower, followed, "follower", text, follower.get_absolute_url())


@atomic_write
def notify_of_follow_request(request: FollowRequest) -> None:
    """Once for each pair of members, so that asking again and again bothers nobody."""
    follower, followed = request.follower, request.followed
    accounts_services.lock_members(follower, followed)
    if FollowRequest.objects.filter(pk=request.pk).exists() and follower.is_active:
        text = _("%(who)s asks to follow you.")
        _notify_about(follower, followed, "follow-request", text, reverse("social:follow_requests"))


def _notify_about(about: Member, recipient: Member, kind: str, text: str, url: str) -> None:
    text %= {"who": name_in_notice(about)}
    send_notice(recipient, kind=kind, key=str(about.pk), text=text, url=url, about=about)


@atomic_write
def notify_of_like(like: ReviewLike) -> None:
    review, liker = like.review, like.member
    author = review.entry.member
    accounts_services.lock_members(liker, author)
    if likes_visible_to(author).filter(pk=like.pk).exists():
        who = name_in_notice(liker)
        send_notice(
            author,
            kind="review-like",
            key=f"{review.pk} {liker.pk}",
            text=_("%(who)s likes your review of %(title)s.") % {"who": who, "title": review.book},
            url=review.get_absolute_url(),
            about=liker,
        )


# Orders


def notify_of_order_event(event: OrderEvent) -> None:
    """Sends the order's missed events first, so that "ready" never follows "cancelled"."""
    if _is_news_to_buyer(event):
        for each in event.order.events.filter(kind__in=ORDER_TEXTS, pk__lte=event.pk):
            _notify_buyer(each)


def _is_news_to_buyer(event: OrderEvent) -> bool:
    """False for what the buyer did, or saw happen at the counter or on the payment page."""
    order = event.order
    if order.member_id is None or event.kind not in ORDER_TEXTS:
        return False
    if event.kind in (OrderEvent.Kind.PAID, OrderEvent.Kind.EXPIRED):
        return order.payment == Payment.TRANSFER and bool(order.total)
    if event.kind == OrderEvent.Kind.CANCELLED:
        return event.by_id != order.member_id
    return True


def _notify_buyer(event: OrderEvent) -> None:
    order = event.order
    if _is_news_to_buyer(event) and order.member:
        values = {"number": order.number, "detail": event.detail}
        text = (ORDER_TEXTS[OrderEvent.Kind(event.kind)] % values).strip()
        url = order.get_absolute_url()
        send_notice(order.member, kind="order", key=str(event.pk), text=text, url=url)


# Stock


def send_stock_alerts() -> None:
    """Pre-orders have had their copies by now, so what is in stock can be bought."""
    for alert in StockAlert.due().select_related("member", "edition__book")[:ALERTS_AT_ONCE]:
        _send_stock_alert(alert)


@atomic_write
def _send_stock_alert(alert: StockAlert) -> None:
    member, edition = alert.member, alert.edition
    accounts_services.lock_members(member)
    if not StockAlert.objects.filter(pk=alert.pk).delete()[0]:
        return
    text, url = _("“%(title)s” is in stock.") % {"title": edition}, edition.get_absolute_url()
    send_notice(member, kind="stock", key=f"{edition.pk} {alert.since}", text=text, url=url)
    if address := confirmed_addresses().filter(user=member).first():
        shop = Storefront.load()
        context = {"text": text, "link": absolute_url(url), "shop": shop}
        body = render_to_string("messenger/notices/stock_mail.txt", context)
        queue_mail(to=address.email, subject=text, body=body, sender_name=shop.name)
