"""What the mails that a member can stop have in common."""

from collections.abc import Mapping

from allauth.account.models import EmailAddress
from django.db.models import QuerySet
from django.template.loader import render_to_string

from accounts import mail
from accounts.models import Member
from core.http import absolute_url
from core.text import tidy
from shop.storefront.models import Storefront


def addresses() -> QuerySet[EmailAddress]:
    """An address that nobody confirmed may be a stranger's, who must not get private messages."""
    confirmed: QuerySet[EmailAddress] = EmailAddress.objects.filter(
        primary=True, verified=True, user__is_active=True
    )
    return confirmed


def queue(
    member: Member,
    address: str,
    *,
    subject: str,
    template: str,
    context: Mapping[str, object],
    stop_path: str,
    shop: Storefront,
) -> None:
    """The template also gets the member's `name`, the `shop`, and the `unsubscribe` link."""
    way_out = absolute_url(stop_path)
    common = {"name": tidy(str(member)), "unsubscribe": way_out, "shop": shop}
    mail.queue_mail(
        to=address,
        subject=subject,
        body=render_to_string(template, {**context, **common}),
        sender_name=shop.name,
        headers=mail.unsubscribe_headers(way_out),
    )
