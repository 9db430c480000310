"""Server time of a chapter, beside the least that Django can do to serve the same text.

Run it as `python -m benchmarks.reading`.
"""

import random
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any
from wsgiref.util import setup_testing_defaults

from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse
from django.test import Client
from django.urls import path
from django.utils import timezone

from benchmarks import timing
from benchmarks.site import throwaway_site
from benchmarks.tables import print_header

TARGET_MS = 15
REQUESTS = 400
BOOK_SIZES = (30, 1000)
PARAGRAPHS, SENTENCE = 80, "The ferry left at dawn, with nobody aboard but the goat. "


def bare_chapter(request: HttpRequest, sku: str, number: int) -> HttpResponse:
    """The peer: one row behind the same middleware, with no access check, frame or place."""
    from shop.models import Chapter

    return HttpResponse(Chapter.objects.get(edition__book__sku=sku, number=number).html)


def publish(chapters: int) -> tuple[str, str]:
    """A book whose first half is free: its SKU, and the cookie of a member who has bought it."""
    from accounts.models import Member
    from shop.cart.cart import Cart
    from shop.catalogue.edits import Edit
    from shop.catalogue.services import save_books
    from shop.chapters.services import chapters_changed, set_chapter_text
    from shop.checkout.bill import Choices
    from shop.checkout.services import place_order
    from shop.models import Chapter, Edition
    from shop.orders.models import Delivery, Payment
    from shop.orders.services import record_payment

    sku = f"book-{chapters}"
    book = save_books([Edit(sku, {"title": "The Ferry", "ebook_price": Decimal(4)})])[0].book
    edition = Edition.objects.create(book=book, free_chapters=chapters // 2)
    chapter = Chapter(edition=edition, publish_at=timezone.now(), is_announced=True)
    set_chapter_text(chapter, f"<p>{SENTENCE * 5}</p>" * PARAGRAPHS)
    for number in range(1, chapters + 1):
        chapter.pk, chapter.title = None, f"Chapter {number}"
        chapter.number = chapter.position = number
        chapter.save()
    chapters_changed(edition)
    book.refresh_from_db()

    buyer, client = Member.objects.create(username=f"buyer{chapters}"), Client()
    cart = Cart.of_member(buyer)
    cart.add(book, format="ebook")
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, name="A. Buyer", email="a@example.org")
    record_payment(place_order(cart, choices, key=sku, member=buyer))
    client.force_login(buyer)
    return sku, f"sessionid={client.cookies['sessionid'].value}"


def serve(site: Any, address: str, cookie: str = "") -> None:
    request = {"PATH_INFO": address, "HTTP_HOST": "localhost", "HTTP_COOKIE": cookie}
    setup_testing_defaults(request)
    response = site(request, lambda status, headers: None)
    response.close()
    if response.status_code != 200 or SENTENCE.encode() not in response.content:
        raise RuntimeError(f"{address} answered {response.status_code}, without the chapter")


def percentiles(call: Callable[[int], None], numbers: list[int]) -> tuple[float, float]:
    """The median and the 95th, in milliseconds, after a few calls to warm up."""
    return timing.spread(call, numbers, warm_up=10)[:2]


def measure(site: Any, chapters: int) -> bool:
    from shop.reader.models import Place

    sku, cookie = publish(chapters)
    chance, free = random.Random(chapters), chapters // 2
    anywhere = [chance.randint(1, free) for _ in range(REQUESTS)]

    def read(cookie: str, number: int) -> None:
        serve(site, f"/books/{sku}/read/{number}/", cookie)

    def read_on(number: int) -> None:
        """Each of these writes the place, as opening the next chapter does."""
        if number == 1:
            Place.objects.filter(book__sku=sku).delete()
        read(cookie, number)

    def read_bare(number: int) -> None:
        serve(site, f"/bare/{sku}/{number}/")

    peer = percentiles(read_bare, anywhere)
    rows = {
        "bare Django": peer,
        "guest": percentiles(partial(read, ""), anywhere),
        "buyer, reading on": percentiles(read_on, [1 + n % chapters for n in range(REQUESTS)]),
        "buyer, anywhere": percentiles(partial(read, cookie), [free + n for n in anywhere]),
    }
    for name, (median, high) in rows.items():
        print(f"| {chapters:,} | {name} | {median:.1f} | {high:.1f} | {high / peer[1]:.1f} |")
    return all(high <= TARGET_MS for _median, high in rows.values())


def main() -> None:
    with throwaway_site():
        from project.urls import urlpatterns

        urlpatterns.append(path("bare/<str:sku>/<int:number>/", bare_chapter))
        site = get_wsgi_application()
        print_header("Chapters", "Reader", "Median, ms", "p95, ms", "p95 / bare")
        met = [measure(site, chapters) for chapters in BOOK_SIZES]
    if not all(met):
        sys.exit(f"Over the target of {TARGET_MS} ms at p95.")


if __name__ == "__main__":
    main()
