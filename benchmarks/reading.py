"""Server time of a chapter, beside the least that Django can do to serve the same text."""

import random
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone

from accounts.models import Member
from benchmarks.harness import at_most, benchmark, row, seeded, spread, table
from benchmarks.sites import get, session_cookie, throwaway_site
from messenger.comments.services import post_comment
from messenger.conversations.services import Draft
from project.urls import urlpatterns
from shop.cart.cart import Cart
from shop.catalogue.edits import Edit
from shop.catalogue.queries import edition_or_404
from shop.catalogue.services import save_books
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.services import chapters_changed, set_chapter_text
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.highlights.services import add_highlight
from shop.orders.models import Delivery, Payment
from shop.orders.services import record_payment
from shop.reader.models import Place
from shop.reader.queries import Access
from shop.reader.services import PlaceUpdate, save_place, set_reach

TARGET_MS, MARGIN_TARGET_MS = 15, 20
WARM_UP = 10
PARAGRAPHS, SENTENCE = 80, "The ferry left at dawn, with nobody aboard but the goat. "


@benchmark(chapters=[4], requests=20)
@throwaway_site()
def reading(chapters: Sequence[int] = (30, 1000), requests: int = 400) -> None:
    """Serves chapters of 4,400 words to a guest and a buyer, from books of these lengths."""
    urlpatterns.append(path("bare/<str:sku>/<int:number>/", bare_chapter))
    table("Chapters", "Reader", "Median, ms", "p95, ms", "p95 / bare", "Target")
    for size in chapters:
        measure_book(size, requests)


def measure_book(chapters: int, requests: int) -> None:
    sku, cookie = publish(chapters)
    chance, free, text = random.Random(seeded(chapters)), chapters // 2, SENTENCE.encode()
    anywhere = [chance.randint(1, free) for _ in range(requests)]

    def read(cookie: str, number: int) -> None:
        get(f"/books/{sku}/read/{number}/", expect=text, HTTP_COOKIE=cookie)

    def read_on(number: int) -> None:
        """Each of these writes the place, as opening the next chapter does."""
        if number == 1:
            Place.objects.filter(book__sku=sku).delete()
        read(cookie, number)

    peer = spread(lambda number: get(f"/bare/{sku}/{number}/", expect=text), anywhere, WARM_UP)
    readers = {
        "bare Django": peer,
        "guest": spread(partial(read, ""), anywhere, WARM_UP),
        "buyer, reading on": spread(read_on, [1 + n % chapters for n in range(requests)], WARM_UP),
        "buyer, anywhere": spread(partial(read, cookie), [free + n for n in anywhere], WARM_UP),
    }
    for name, (median, p95, *_) in readers.items():
        row(chapters, name, median, p95, p95 / peer.p95, at_most(p95, TARGET_MS, "ms"))


@benchmark(comments=20, highlights=5, requests=20)
@throwaway_site()
def margin(comments: int = 1000, highlights: int = 200, requests: int = 300) -> None:
    """Serves a chapter with that many comments and highlights, and what its page asks for."""
    sku, cookie = publish(30)
    buyer, chapter = Member.objects.get(), Chapter.objects.get(number=20)
    fill_margin(buyer, chapter, comments, highlights)
    page = f"/books/{sku}/read/20/"
    addresses = {
        "the chapter": (page, SENTENCE),
        "its highlights": (f"{page}highlights/", "length"),
        "its counts of comments": (f"{page}comments/", "by_paragraph"),
        "one paragraph's comments": (f"/books/{sku}/comments/", "A goat!"),
    }
    table("Request", "Median, ms", "p95, ms", "Target")
    for name, (address, text) in addresses.items():
        ask = partial(
            get, expect=text.encode(), HTTP_COOKIE=cookie, QUERY_STRING="chapter=20&paragraph=1"
        )
        median, p95, *_ = spread(ask, [address] * requests, WARM_UP)
        row(name, median, p95, at_most(p95, MARGIN_TARGET_MS, "ms"))


def fill_margin(reader: Member, chapter: Chapter, comments: int, highlights: int) -> None:
    access = Access(chapter.manuscript, reader)
    for n in range(highlights):
        where = {"paragraph": 1 + n % PARAGRAPHS, "start": n // PARAGRAPHS * len(SENTENCE)}
        add_highlight(reader, access, chapter, text="The ferry left", note="Why?", **where)
    for n in range(comments):
        writer, _is_new = Member.objects.get_or_create(username=f"writer{n % 50}")
        set_reach(theirs := Access(chapter.manuscript, writer), chapter)
        post_comment(writer, theirs, chapter, 1 + n % PARAGRAPHS, Draft("A goat!", str(n)))
    save_place(access, chapter, PlaceUpdate(PARAGRAPHS // 2))


def bare_chapter(request: HttpRequest, sku: str, number: int) -> HttpResponse:
    """The peer: one row behind the same middleware, with no access check, frame or place."""

    return HttpResponse(Chapter.objects.get(manuscript__book__sku=sku, number=number).html)


def publish(chapters: int) -> tuple[str, str]:
    """A book whose first half is free: its SKU, and the cookie of a member who has bought it."""

    sku = f"book-{chapters}"
    book = save_books([Edit(sku, {"title": "The Ferry", "ebook_price": Decimal(4)})])[0].book
    manuscript = Manuscript.objects.create(book=book, free_chapters=chapters // 2)
    chapter = Chapter(manuscript=manuscript, publish_at=timezone.now(), is_announced=True)
    set_chapter_text(chapter, f"<p>{SENTENCE * 5}</p>" * PARAGRAPHS)
    for number in range(1, chapters + 1):
        chapter.pk, chapter.title = None, f"Chapter {number}"
        chapter.number = chapter.position = number
        chapter.save()
    chapters_changed(manuscript)
    book.refresh_from_db()

    buyer = Member.objects.create(username=f"buyer{chapters}")
    cart = Cart.of_member(buyer)
    cart.add(edition_or_404(book.sku, "ebook"))
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, name="A. Buyer", email="a@example.org")
    record_payment(place_order(cart, choices, key=sku, member=buyer))
    return sku, session_cookie(buyer)
