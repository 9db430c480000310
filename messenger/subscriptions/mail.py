"""The mail about new chapters, and its unsubscribe link."""

from collections.abc import Collection, Sequence

from django.core.signing import BadSignature, Signer
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse

from accounts.models import Member
from core.http import absolute_url
from core.text import tidy
from messenger.mail import confirmed_addresses, queue_optional_mail
from shop.catalogue.models import Book
from shop.chapters.models import Chapter
from shop.storefront.models import Storefront

MAX_CHAPTERS = 10


def addresses_of(members: Collection[int]) -> dict[int, str]:
    """By member id, for those who have a confirmed address."""
    return dict(confirmed_addresses().filter(user__in=members).values_list("user", "email"))


def queue_chapter_mail(
    member: Member, address: str, *, subject: str, chapters: Sequence[Chapter], shop: Storefront
) -> None:
    book = chapters[0].manuscript.book
    queue_optional_mail(
        member,
        address,
        subject=subject,
        template="messenger/subscriptions/new_chapters_mail.txt",
        context={
            "title": tidy(book.title),
            "count": len(chapters),
            "chapters": [
                (tidy(chapter.title), absolute_url(chapter.get_absolute_url()))
                for chapter in chapters[:MAX_CHAPTERS]
            ],
            "others": max(0, len(chapters) - MAX_CHAPTERS),
            "subscriptions": absolute_url(reverse("messenger:subscriptions")),
        },
        unsubscribe_path=stop_mail_path(member, book),
        shop=shop,
    )


def stop_mail_path(member: Member, book: Book) -> str:
    return reverse("messenger:stop_chapter_mail", args=[_signer().sign(f"{member.pk}-{book.pk}")])


def read_unsubscribe_token(token: str) -> tuple[Member, Book | None]:
    """The link never expires, so its book may have been deleted."""
    try:
        member, book = _signer().unsign(token).split("-")
    except BadSignature:
        raise Http404 from None
    return get_object_or_404(Member, pk=member), Book.objects.filter(pk=book).first()


def _signer() -> Signer:
    # Links in mail that is already sent depend on this salt.
    return Signer(salt="messenger.serials.stop", sep=".")
