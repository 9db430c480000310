"""The page cache: a cached page is the one that a fresh process would render, and is counted."""

import gzip
import random
import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.http import Http404
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Member
from accounts.services import change_profile
from analytics.counters import tallies
from analytics.counters.models import Tally
from analytics.logs.files import OWN_HOST, log_folder
from analytics.ranking.queries import day_ranking
from core.cache import memory, versions, writes
from core.errors import Refusal
from core.redis.client import redis
from core.redis.repair import repair_request
from messenger.clubs.models import Club
from messenger.clubs.services import edit_club, join_club, start_club
from project.pages import book as book_page
from project.pages import cache as page_cache
from shop.catalogue.models import Author, Book, Edition, Series, Tag
from shop.catalogue.services import delete_books, rename_label
from shop.chapters.models import Manuscript
from shop.chapters.services import add_chapter
from shop.merges.services import merge_books
from shop.orders.services import record_payment
from shop.storefront.models import PolicyPage
from shop.storefront.queries import invalidate_shop_details
from shop.tests.conftest import travel  # noqa: F401
from shop.tests.editions import change_books
from social.graph import services as graph
from social.recommendations.training import refresh_model
from social.reviews import queries as review_queries
from social.reviews import services as reviews
from social.shelves import services as shelves
from social.shelves.models import Audience, Review

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
ROBOT = "Googlebot/2.1"  # It is not counted, so looking at a page changes no ranking.
TOKEN = re.compile(r'(name="csrfmiddlewaretoken" value=")(\w+)')


def queries_for(client, path, **options):
    with CaptureQueriesContext(connection) as captured:
        client.get(path, **options)
    return [query["sql"] for query in captured]


def text_of(client, path):
    response = client.get(path)
    return response.status_code, TOKEN.sub(r"\1", response.text)


@pytest.fixture
def fresh(monkeypatch):
    """fresh(client, path) renders with empty caches, and asks SQL what each member may see."""

    def render(client, path):
        with monkeypatch.context() as patch:
            patch.setattr(memory, "_parts", memory.Memory(0))
            patch.setattr(page_cache, "_pages", memory.Memory(0))
            always = book_page.OF_MEMBER.replace("SELECT", "SELECT 1 OR", 1)
            patch.setattr(book_page, "OF_MEMBER", always)
            patch.setattr(review_queries, "HAS_OWN_VIEW", f"1 OR {review_queries.HAS_OWN_VIEW}")
            return text_of(client, path)

    return render


@pytest.fixture
def pages(make_book):
    for sku in "abc":
        make_book(sku, tags="sea", series="Oz", publisher="Pan", stock=2)
    labels = [model.objects.first().get_absolute_url() for model in (Author, Series, Tag)]
    lists = ["/", "/books/", "/books/?tags=sea&sort=price", "/tags/", "/ranking/"]
    return [*lists, *labels, "/books/a/", "/books/b/", "/sitemap.xml", "/sitemap-books.xml"]


@pytest.fixture
def random_write(make_book, make_member, make_order, set_shop, travel):  # noqa: F811
    members = [make_member(name) for name in ("ann", "bob", "cy")]

    def write(chance):
        (member, other), word = chance.sample(members, 2), f"w{chance.randrange(1000)}"
        member.refresh_from_db()
        book = chance.choice(Book.objects.unmerged().filter(sku__in="ab") or [Book.objects.first()])
        flag, sku, today = chance.random() < 0.6, book.sku, timezone.localdate()
        review, club = Review.objects.order_by("pk").last(), Club.objects.first()
        audience = chance.choice(Audience.values)
        of_readers = [
            lambda: reviews.write_review(member, book, word),
            lambda: shelves.change_entry(member, book, rating=Decimal(chance.randint(1, 5))),
            lambda: review and reviews.like_review(member, review),
            lambda: graph.follow_member(member, other),
            lambda: shelves.change_entry(member, book, audience=audience),
            lambda: change_profile(member, {"is_private": not flag, "name": word}),
        ]
        others = [
            lambda: make_book(sku, price=Decimal(chance.randint(1, 30))),
            lambda: make_book(sku, stock=chance.randint(0, 7)),
            lambda: make_book(sku, is_listed=flag),
            lambda: make_book(sku, title=word, tags=f"{word};sea" if flag else word),
            lambda: make_book(sku, sale_price=Decimal(1), sale_from=today + timedelta(1)),
            lambda: make_book(word, tags="sea"),
            lambda: delete_books([each.pk for each in Book.objects.exclude(sku__in="abc")]),
            lambda: merge_books(book, Book.objects.unmerged().exclude(sku__in="ab")[:1]),
            lambda: rename_label(chance.choice([Author, Series]).objects.first(), word),
            lambda: record_payment(make_order({book: 1})),
            lambda: add_chapter(
                book,
                title=word,
                clean_html="<p>Text.</p>",
                publish_at=timezone.now() + timedelta(hours=0 if flag else 1),
            ),
            lambda: travel(hours=chance.choice([2, 24])),
            lambda: set_shop(name=word),
            lambda: (PolicyPage.objects.create(slug=word, title=word), invalidate_shop_details()),
            lambda: review and reviews.unlike_review(member, review),
            lambda: reviews.delete_review(member, book),
            lambda: shelves.remove_entry(member, book),
            lambda: shelves.set_shelf_audience(member, "all", audience),
            lambda: (graph.block_member if flag else graph.unblock_member)(member, other),
            lambda: Member.objects.filter(pk=other.pk).update(is_confirmed=flag),
            lambda: start_club(member, name=word, book=sku),
            lambda: club and join_club(club, member),
            lambda: club and edit_club(club, club.started_by, name=word),
            refresh_model,
            redis().flushall,
        ]
        with suppress(Refusal, Http404):
            chance.choice(of_readers if chance.random() < 0.4 else others)()

    return write


@pytest.mark.parametrize("seed", range(3))
def test_after_any_writes_a_cached_page_equals_a_fresh_one(pages, random_write, fresh, seed):
    chance, guest, member = random.Random(seed), Client(HTTP_USER_AGENT=ROBOT), Client()
    member.defaults["HTTP_USER_AGENT"] = ROBOT
    for step in range(30):
        random_write(chance)
        if "_auth_user_id" not in member.session:
            member.force_login(Member.objects.get(username="ann"))
        own = ["/books/a/", "/books/b/", "/books/", "/books/a/reviews/?sort=liked"]
        for client, paths in ((guest, pages), (member, own)):
            for path in paths:
                assert text_of(client, path) == fresh(client, path), (step, path)


@pytest.mark.parametrize("is_liker", [False, True])
@pytest.mark.parametrize("tie", ["self", "blocks", "blocked", "private", "followers"])
def test_a_member_who_sees_other_reviews_or_likes_than_guests_gets_their_own(
    make_book, make_member, ann, bob, client, fresh, tie, is_liker
):
    book, other = make_book("a"), ann if tie == "self" else bob
    if tie in ("private", "followers"):
        graph.follow_member(ann, bob)
    if is_liker:
        reviews.like_review(other, reviews.write_review(make_member("cy"), book, "Fine"))
    else:
        reviews.write_review(other, book, "Fine")
    if tie == "followers" and not is_liker:
        shelves.change_entry(bob, book, audience=Audience.FOLLOWERS)
    elif tie.startswith("block"):
        graph.block_member(*((ann, bob) if tie == "blocks" else (bob, ann)))
    elif tie == "private":
        change_profile(bob, {"is_private": True})
    client.force_login(ann)
    for path in ("/books/a/", "/books/a/reviews/?sort=liked"):
        Client().get(path)
        assert text_of(client, path) == fresh(client, path)


def test_members_share_the_body_of_a_page_but_not_its_token(make_book, make_member, fresh):
    make_book("a")
    kinds = [{}, {}, {"is_private": True}, {"is_confirmed": False}, {"is_staff": True}]
    for number, kind in enumerate(kinds):
        member = make_member(f"m{number}")
        Member.objects.filter(pk=member.pk).update(**kind)
    for member in Member.objects.order_by("pk"):
        client = Client(enforce_csrf_checks=True, HTTP_USER_AGENT=ROBOT)
        client.force_login(member)
        assert text_of(client, "/books/a/") == fresh(client, "/books/a/")
        token = TOKEN.findall(client.get("/books/a/").text)[-1][1]
        assert client.post("/cart/add/a/", {"csrfmiddlewaretoken": token}).status_code == 302


def test_a_member_is_not_given_the_address_that_another_came_by(make_book, make_member):
    reviews.write_review(make_member("cy"), make_book("a"), text="Fine.")
    pages = []
    for name, path in [("ann", "/books/a/?mail=ann-at-home"), ("bob", "/books/a/")]:
        client = Client(HTTP_USER_AGENT=ROBOT)
        client.force_login(make_member(name))
        pages.append(client.get(path).text)
    assert ["ann-at-home#review" in page for page in pages] == [True, False]


@pytest.mark.parametrize("path", ["/", "/books/a/", "/sitemap.xml", "/sitemap-chapters.xml"])
def test_a_scheduled_chapter_shows_without_a_write(make_book, travel, fresh, path):  # noqa: F811
    travel(hours=36 - timezone.localtime().hour)  # Midnight would expire every page.
    book, client = make_book("a", ebook_price=Decimal(4)), Client(HTTP_USER_AGENT=ROBOT)
    soon = timezone.now() + timedelta(minutes=30)
    add_chapter(book, title="First", clean_html="<p>Text.</p>", publish_at=soon)
    Manuscript.objects.update(free_chapters=1)
    before = text_of(client, path)
    travel(hours=1)
    assert before != text_of(client, path) == fresh(client, path)


@pytest.mark.parametrize("path", ["/", "/ranking/"])
def test_a_new_leader_shows_at_once(make_book, travel, fresh, path):  # noqa: F811
    travel(seconds=0)  # A new minute would expire the page.
    make_book("a")
    client = Client(HTTP_USER_AGENT=ROBOT)
    before = text_of(client, path)
    Client(HTTP_USER_AGENT=BROWSER).get("/books/a/")
    assert before != text_of(client, path) == fresh(client, path)


@pytest.mark.parametrize("is_member", [False, True])
def test_new_recommendations_show_at_once(make_book, ann, client, monkeypatch, is_member):
    make_book("a")
    other = make_book("b", authors="B. Other")
    if is_member:
        client.force_login(ann)
    assert "also liked" not in client.get("/books/a/").text
    monkeypatch.setattr(book_page, "also_liked_ids", lambda _book: [other.pk])
    refresh_model()
    assert "also liked" in client.get("/books/a/").text


def test_a_cached_page_reads_only_tracked_tables_and_then_none(pages, ann, bob, make_manuscript):
    book = make_manuscript("a").book
    shelves.change_entry(ann, book, rating=Decimal(4))
    reviews.like_review(bob, reviews.write_review(ann, book, "Fine"))
    start_club(ann, name="Club", book="a")
    client, read = Client(HTTP_USER_AGENT=ROBOT), set()
    for path in pages:
        read.update(*(re.findall(r"(?:FROM|JOIN) \W?(\w+)", q) for q in queries_for(client, path)))
        assert not queries_for(client, path) or not queries_for(client, path), path
    # A club is saved whenever its conversation is renamed. Rankings may lag by a minute.
    # The search index reads synonyms and choices, which no cached page shows.
    assert read - writes.TABLES.keys() <= {
        *("shop_synonym", "shop_choice"),
        "messenger_conversation",
        *("analytics_dailyviews", "analytics_day"),
    }


def test_a_sale_a_review_and_signing_in_leave_other_pages_cached(pages, ann, make_order, client):
    client.get("/books/b/"), client.get("/books/")
    book = Book.objects.get(sku="a")
    make_order({book: 1})
    reviews.write_review(ann, book, "Fine")
    Client().force_login(ann)
    assert queries_for(client, "/books/b/") == queries_for(client, "/books/") == []


def test_a_sale_shows_at_an_address_with_a_trailing_space(make_book, make_order, client, fresh):
    book, path = make_book("a", stock=3), "/books/a%20/"  # MySQL finds the book by it.
    client.get(path)
    make_order({book: 1})
    assert text_of(client, path) == fresh(client, path)


def test_a_cached_page_is_counted_and_logged_like_any_other(make_book, collect_logs):
    book = make_book("a")
    for address in ("10.0.0.1", "10.0.1.1", "10.0.1.1"):
        client = Client(HTTP_USER_AGENT=BROWSER, REMOTE_ADDR=address, HTTP_ACCEPT_ENCODING="gzip")
        client.get("/books/a/"), client.get("/books/")
    assert [(place.book, place.views) for place in day_ranking(1).places] == [(book, 2)]
    tallies.flush()
    assert set(Tally.objects.values_list("raw", "unique")) == {(3, 2), (6, 4)}  # Each, and in all.
    collect_logs()
    lines = "".join(file.read_text() for file in log_folder(OWN_HOST).glob("*.log"))
    assert lines.count('"GET /books/a/ ') == lines.count('"GET /books/ ') == 3


def test_each_guest_gets_a_token_of_their_own_and_needs_it(make_book):
    make_book("a")
    guests = [Client(enforce_csrf_checks=True) for _guest in range(2)]
    first, second = (TOKEN.search(guest.get("/books/a/").text)[2] for guest in guests)
    for token, status in (("", 403), (first, 403), (second, 302)):
        assert guests[1].post("/cart/add/a/", {"csrfmiddlewaretoken": token}).status_code == status
    assert "is in your cart" in guests[1].get("/books/a/").text
    assert 'class="badge">1<' in guests[1].get("/books/a/").text
    assert "badge" not in guests[0].get("/books/a/").text


def test_a_members_page_is_never_served_to_a_guest(make_book, ann, client):
    book = make_book("a")
    shelves.change_entry(ann, book, audience=Audience.ONLY_ME)
    reviews.write_review(ann, book, "My secret")
    client.force_login(ann)
    assert "My secret" in client.get("/books/a/").text
    assert "My secret" not in Client().get("/books/a/").text
    assert "My secret" in client.get("/books/a/").text


@pytest.mark.parametrize("path", ["/books/a/", "/books/"])
def test_a_page_is_compressed_and_not_sent_again_until_it_changes(make_book, client, path):
    make_book("a")
    plain = client.get(path, headers={"Accept-Encoding": "gzip;q=0"})
    packed = client.get(path, headers={"Accept-Encoding": "br, gzip"})
    assert "Content-Encoding" not in plain and packed["Content-Encoding"] == "gzip"
    assert TOKEN.sub("", gzip.decompress(packed.content).decode()) == TOKEN.sub("", plain.text)
    again = {"If-None-Match": packed["ETag"]}
    assert client.get(path, headers=again).status_code == 304
    # Its form would be refused in a browser that has lost its cookie.
    assert Client().get(path, headers=again).status_code == (200 if "a" in path else 304)
    change_books(price=Decimal(12))
    assert "$12.00" in client.get(path, headers=again).text


def test_what_is_rolled_back_is_never_shown(make_book, client):
    make_book("a")
    with transaction.atomic():
        change_books(price=Decimal(12))
        assert "$12.00" in client.get("/books/a/").text
        transaction.set_rollback(True)
    assert "$10.00" in client.get("/books/a/").text


def test_a_change_while_redis_is_away_shows_then_and_afterwards(
    make_book, client, stop_redis, monkeypatch
):
    make_book("a")
    assert "$10.00" in client.get("/books/a/").text
    start_redis = stop_redis()
    monkeypatch.setattr(repair_request, "start", lambda: None)  # As by a command that then ends.
    change_books(price=Decimal(12))
    assert "$12.00" in client.get("/books/a/").text
    start_redis()
    monkeypatch.setattr(versions, "_failed_at", None)  # As in a process that was not asked.
    assert "$12.00" in client.get("/books/a/").text


def test_a_writer_that_dies_after_its_commit_is_found_out(make_book, client, monkeypatch):
    make_book("a")
    client.get("/books/a/")
    with monkeypatch.context() as patch:
        patch.setattr(writes, "_writer", writes._Writer())
        patch.setattr(writes, "_expire_changed", lambda: None)
        Edition.objects.update(price=12)
    writes.expire_after_crash()
    assert "$10.00" in client.get("/books/a/").text
    monkeypatch.setattr(writes, "SILENT_SECONDS", 0)
    writes.expire_after_crash()
    assert "$12.00" in client.get("/books/a/").text


def test_memory_is_bounded():
    kept = memory.Memory(100_000)
    for number in range(100):
        kept.put(number, "x", 4500)
    assert [number for number in range(100) if kept.get(number)] == list(range(80, 100))
