"""A paid or unpublished chapter shows on no route, to nobody who may not read it.

Nor does a comment ahead of the reader, or someone else's note.
"""

import re
import secrets
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.db.models import Q
from django.test import Client
from django.utils import timezone

from accounts import tokens
from accounts.models import Mail
from messenger.clubs.services import join_club, start_club
from messenger.comments.queries import BookComments
from messenger.comments.services import post_comment
from messenger.conversations.services import Draft
from messenger.tasks import announce_chapters
from project.pages import sitemaps
from project.tests import walking
from shop.catalogue.services import set_ebook
from shop.chapters.models import Chapter, Illustration, Manuscript
from shop.chapters.queries import Copy
from shop.chapters.services import add_chapter
from shop.desk.roles import appoint_assistant
from shop.highlights.services import add_highlight
from shop.orders import refunds
from shop.reader.queries import Access, access_to
from shop.reader.services import PlaceUpdate, save_place

KINDS = ["free", "paid", "draft", "scheduled"]
MARKER = re.compile(
    rb"zebra((?:free|paid|draft|scheduled)(?:title|text|picture)|comment|note)", re.IGNORECASE
)
PUBLIC = {"freetitle", "freetext", "freepicture", "paidtitle"}
QUERY = {
    "chapter": 2,
    "paragraph": 2,
    "q": "zebra",
    "term": "zebra",
    "original": "true",
    "preview": "1",
}
DOWNLOADS = {"/library/a/download/", "/api/v1/library/a/download", "/opds/a/"}
SEARCHES = {"/books/a/read/search/", "/api/v1/books/a/search"}


@pytest.fixture
def book(make_book):
    """Its uploaded file holds every chapter, as after an import."""
    book, now = make_book("a", ebook_price=Decimal(4), tags="sea"), timezone.now()
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("META-INF/container.xml", "")
        for kind, at in zip(KINDS, [now, now, None, now + timedelta(days=1)], strict=True):
            text = f'<p>zebra{kind}text</p><p><img src="images/{kind}.png" alt=""></p>'
            archive.writestr(kind, text)
            made = add_chapter(book, title=f"zebra{kind}title", clean_html=text, publish_at=at)
            # Ids that equal the numbers, so that a route finds a chapter by either.
            Chapter.objects.filter(pk=made.pk).update(id=made.number, markdown=text, source=kind)
            Illustration.objects.create(
                pk=made.number,
                chapter_id=made.number,
                name=f"{kind}.png",
                file=ContentFile(
                    f"zebra{kind}picture".encode(), f"pictures/{secrets.token_hex(4)}.webp"
                ),
                content_type="image/png",
            )
    set_ebook(book, ContentFile(file.getvalue()))
    Manuscript.objects.update(matches_file=True, is_serial=True)
    book.refresh_from_db()
    return book


@pytest.fixture
def margin(book, bob, buy_ebook):
    """Bob has bought it. His comments lie just beyond the place that Ann is given."""
    buy_ebook(bob, book)
    access, paid = access_to("a", bob), Chapter.objects.get(number=2)
    club = start_club(bob, name="Club", book="a")
    comments = [
        post_comment(bob, access, paid, 2, Draft("zebracomment", f"{to}"), to)
        for to in (None, club.pk)
    ]
    note = add_highlight(bob, access, paid, paragraph=1, text="zebrapaidtext", note="zebranote")
    return club, [
        note.pk,
        *(pk for each in comments for pk in (each.pk, each.message.conversation_id)),
    ]


@pytest.fixture
def addresses(book, margin):
    files = [each.file.name for each in Illustration.objects.all()]
    values = {
        "sku": ["a"],
        "number": [1, 2, 3, 4],
        "name": [f"{kind}.png" for kind in KINDS],
        "path": [*files, book.ebook_file.name, f"../files/{files[1]}"],
        "section": sitemaps._sections(),
        "format": ["csv", "xlsx"],
        "username": ["ann"],
        "slug": ["sea"],
        "seq": [1],
        "pk": [2, 3, 4, book.pk, book.authors.get().pk, margin[0].pk, *margin[1]],
        "day": ["2026-01-01"],
        "app_label": ["shop"],
    }
    by_route = walking.addresses(values, [2, 3, 4, book.pk, book.authors.get().pk])
    assert [route for route, found in by_route.items() if not found] == []
    return sorted({address for found in by_route.values() for address in found})


@pytest.fixture
def visit_as(book, margin, ann, buy_ebook, api):
    def client_of(who):
        if who == "guest":
            return Client()
        assert api(ann)("PUT", "/subscriptions/books/a", {"by_email": True}).status_code < 300
        join_club(margin[0], ann)
        if who.endswith("buyer"):
            order = buy_ebook(ann, book)
            save_place(access_to("a", ann), Chapter.objects.get(number=2), PlaceUpdate())
        if who == "refunded buyer":
            refunds.issue_refund(order, key="k")
        if who == "assistant":
            appoint_assistant(ann)
        Chapter.objects.filter(number__lte=2).update(publish_at=timezone.now())
        announce_chapters()
        client = Client(headers={"Authorization": f"Bearer {tokens.issue_token(ann)}"})
        client.force_login(ann)
        return client

    return client_of


def guarded_markers(client, addresses):
    """Where each was seen. The public ones must be seen too, or the walk saw nothing."""
    seen = defaultdict(set)
    for address, answer in walking.answers(client, addresses, QUERY):
        for marker in MARKER.findall(answer):
            seen[marker.decode().lower()].add(address)
    for subject, body in Mail.objects.values_list("subject", "body"):
        for marker in MARKER.findall(f"{subject} {body}".encode()):
            seen[marker.decode()].add("mail")
    assert seen.keys() >= PUBLIC
    return {marker: where for marker, where in seen.items() if marker not in PUBLIC}


@pytest.mark.parametrize("who", ["guest", "member", "buyer", "refunded buyer", "assistant"])
@pytest.mark.slow
def test_no_route_shows_what_is_withheld(visit_as, addresses, who):
    bought = {
        "paidtext": {"/books/a/read/2/", "/api/v1/books/a/chapters/2", *DOWNLOADS, *SEARCHES},
        "paidpicture": {"/books/a/read/2/images/paid.png", *DOWNLOADS},
    }
    if who not in ("guest", "assistant"):  # The admin turns them away as it does a guest.
        addresses = [address for address in addresses if not address.startswith("/admin/")]
    client = visit_as(who)
    assert guarded_markers(client, addresses) == (bought if who == "buyer" else {})
    is_signed_in = [client.get(page).status_code == 200 for page in ("/library/", "/api/v1/me")]
    assert is_signed_in == [who != "guest"] * 2


def test_a_search_does_not_tell_what_a_chapter_holds(book, api):
    for marker in ("paidtext", "drafttitle", "drafttext", "scheduledtitle", "scheduledtext"):
        assert api()("GET", f"/books?q=zebra{marker}").json()["items"] == []


@pytest.mark.parametrize(
    ("who", "owner", "guard", "broken", "leak"),
    [
        ("guest", Access, "may_read", lambda *_: True, "paidpicture"),
        ("member", Access, "may_know_of", lambda *_: True, "drafttitle"),
        ("buyer", BookComments, "is_reached", Q(), "comment"),
        ("buyer", Copy, "gives_file", True, "scheduledtext"),
    ],
)
def test_the_walk_notices_a_broken_guard(
    visit_as, addresses, monkeypatch, who, owner, guard, broken, leak
):
    monkeypatch.setattr(owner, guard, broken)
    of_the_book = [
        address for address in addresses if re.search("/a/(read|download|comments)", address)
    ]
    assert leak in guarded_markers(visit_as(who), of_the_book)
