"""The mail about new chapters, and the link that stops it."""

from collections.abc import Collection, Sequence

from allauth.account.models import EmailAddress
from django.core.signing import BadSignature, Signer
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import reverse

from accounts import outbox
from accounts.models import Member
from core.links import absolute
from core.text import tidy
from shop.catalogue.models import Book
from shop.publishing.models import Chapter
from shop.storefront.models import Storefront

MAX_CHAPTERS = 10


def confirmed_addresses(members: Collection[int]) -> dict[int, str]:
    """An address that nobody confirmed may be a stranger's."""
    confirmed = EmailAddress.objects.filter(user__in=members, primary=True, verified=True)
    return dict(confirmed.values_list("user", "email"))


def queue(
    member: Member, address: str, *, subject: str, chapters: Sequence[Chapter], shop: Storefront
) -> None:
    book = chapters[0].edition.book
    way_out = absolute(stop_path(member, book))
    context = {
        "name": tidy(str(member)),
        "title": tidy(book.title),
        "count": len(chapters),
        "chapters": [
            (tidy(chapter.title), absolute(chapter.get_absolute_url()))
            for chapter in chapters[:MAX_CHAPTERS]
        ],
        "others": max(0, len(chapters) - MAX_CHAPTERS),
        "subscriptions": absolute(reverse("messenger:subscriptions")),
        "unsubscribe": way_out,
        "shop": shop,
    }
    outbox.queue(
        to=address,
        subject=subject,
        body=render_to_string("serials/new_chapters.txt", context),
        sender_name=shop.name,
        headers=outbox.unsubscribe_headers(way_out),
    )


def _signer() -> Signer:
    return Signer(salt="messenger.serials.stop", sep=".")


def stop_path(member: Member, book: Book) -> str:
    return reverse("messenger:stop_chapter_mail", args=[_signer().sign(f"{member.pk}-{book.pk}")])


def named_in(token: str) -> tuple[Member, Book | None]:
    """The link never expires, so its book may have been deleted."""
    try:
        member, book = _signer().unsign(token).split("-")
    except BadSignature:
        raise Http404 from None
    return get_object_or_404(Member, pk=member), Book.objects.filter(pk=book).first()
