"""What the mails about unread messages and about new chapters share."""

from collections.abc import Mapping

from allauth.account.models import EmailAddress
from django.db.models import QuerySet
from django.template.loader import render_to_string

from accounts import mail
from accounts.models import Member
from core.http import absolute_url
from core.text import tidy
from shop.storefront.models import Storefront


def confirmed_addresses() -> QuerySet[EmailAddress]:
    """An unconfirmed address may be a stranger's, who must not get private messages."""
    confirmed: QuerySet[EmailAddress] = EmailAddress.objects.filter(
        primary=True, verified=True, user__is_active=True
    )
    return confirmed


def queue_optional_mail(
    member: Member,
    address: str,
    *,
    subject: str,
    template: str,
    context: Mapping[str, object],
    unsubscribe_path: str,
    shop: Storefront,
) -> None:
    """Queues a mail that the member can unsubscribe from.

    The template also gets the member's `name`, the `shop` and the `unsubscribe` link.
    """
    link = absolute_url(unsubscribe_path)
    common = {"name": tidy(str(member)), "unsubscribe": link, "shop": shop}
    mail.queue_mail(
        to=address,
        subject=subject,
        body=render_to_string(template, {**context, **common}),
        sender_name=shop.name,
        headers=mail.unsubscribe_headers(link),
    )
