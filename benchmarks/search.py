"""Server time of browsing, searching and autocomplete, beside the same questions put to SQL."""

import random
import string
import tracemalloc
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from typing import Any

from django.db import OperationalError, connection
from django.db.models import Count, Exists, OuterRef, Q

from accounts.models import Member
from accounts.tokens import issue_token
from benchmarks import sites
from benchmarks.harness import (
    at_most,
    benchmark,
    milliseconds,
    row,
    seconds,
    seeded,
    spread,
    table,
)
from benchmarks.made_up_shop import TAGS, Zipf, write_catalogue
from core import db
from shop.catalogue.edits import Edit
from shop.catalogue.models import Author, Book, Tagging
from shop.catalogue.services import save_books
from shop.catalogue.tag_expression import Expression
from shop.search import history, journal, phrases
from shop.search.current import current_index
from shop.search.index import Index
from shop.search.queries import find_as_you_type
from shop.search.tasks import update_suggestions

TAGS_MS, SEARCH_MS, AS_YOU_TYPE_MS, AUTOCOMPLETE_MS, REDIS_MS = 15, 30, 2, 5, 10
PEER_QUESTIONS = 10
PEER_SECONDS = 5  # A statement is stopped after this long, which flatters the peer.
PREFIX_QUERY = "SELECT text FROM peer WHERE text LIKE %s ORDER BY weight DESC LIMIT 10"
SORTS = ["relevance", "popularity", "newest", "price", "-price"]

Question = dict[str, str]


@benchmark(books=[200], requests=10)
@sites.throwaway_site()
def search(books: Sequence[int] = (10_000, 100_000), requests: int = 300) -> None:
    """Times that many requests of each kind, at each size of catalogue."""
    for size in sorted(books):  # Each import replaces the smaller one's books.
        sites.reset_slowlog()
        sites.command("import_books", write_catalogue("books.csv", size, has_blurbs=True))
        measure_index(size)
        measure_requests(size, requests)
        print_slowest_redis_command()


def measure_index(size: int) -> None:
    building = seconds(lambda: Index.built(journal.latest_version()))
    tracemalloc.start()
    index = Index.built(journal.latest_version())
    held, peak = (number / 1e6 for number in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    del index
    current_index()
    save_books([Edit("b1", {"title": f"A Title Among {size}"})])
    table("Books in the index", "Build, s", "MB", "MB while building", "One edit, ms")
    row(size, building, held, peak, milliseconds(current_index))


def measure_requests(size: int, count: int) -> None:
    chance = random.Random(seeded(size))
    books = list(Book.objects.order_by("pk").values_list("title", "byline", "isbn"))
    tags = [tag_question(chance, chance.randint(1, 6)) for _ in range(count)]
    longest = [tag_question(chance, 40) for _ in range(count)]
    searches = [search_question(chance, books) for _ in range(count)]
    typing = [question["q"][: chance.randint(1, 20)] for question in searches]
    page, listing, counts = (
        partial(sites.get, path) for path in ("/books/", "/api/v1/books", "/api/v1/tags")
    )
    for ask in (page, listing, counts):  # Loads the code and the templates.
        ask({"q": "nigth"})
    rows: list[tuple[str, Callable[[Any], object], Sequence[Any], int]] = [
        ("1 to 6 tags: page", page, tags, TAGS_MS),
        ("1 to 6 tags: 100 tag counts, API", counts, tags, TAGS_MS),
        ("1 to 6 tags: 100 books, API", listing, tags, TAGS_MS),
        ("40 tags: page", page, longest, TAGS_MS),
        ("search: page", page, searches, SEARCH_MS),
        ("search: 100 books, API", listing, searches, SEARCH_MS),
        ("as you type: 8 ids", partial(find_as_you_type, limit=8), typing, AS_YOU_TYPE_MS),
    ]
    table(f"{size:,} books", "Median, ms", "p95, ms", "Target")
    p95 = {}
    for name, call, asked, limit in rows:
        times = spread(call, asked)
        p95[name] = times.p95
        row(name, times.median, times.p95, at_most(times.p95, limit, "ms"))
    sites.execute(f"SET max_statement_time = {PEER_SECONDS}")
    for name, asked in (("1 to 6 tags", tags), ("search", searches)):
        peer = spread(ask_mariadb, asked[:PEER_QUESTIONS])
        ratio = peer.p95 / p95[f"{name}: page"]
        row(f"{name}: MariaDB alone", peer.median, peer.p95, f"{ratio:.0f} times the page")
    connection.close()


def print_slowest_redis_command() -> None:
    taken, words = sites.slowest_redis_command()
    print(f"\nSlowest Redis command: {taken:.1f} ms ({words}); {at_most(taken, REDIS_MS, 'ms')}")


def with_typo(chance: random.Random, text: str) -> str:
    at, letter = chance.randrange(max(len(text) - 1, 1)), chance.choice(string.ascii_lowercase)
    start, pair, end = text[:at], text[at : at + 2], text[at + 2 :]
    return start + chance.choice([letter + pair, pair[1:], letter + pair[1:], pair[::-1]]) + end


def tag_question(chance: random.Random, terms: int) -> Question:
    slugs = Zipf(chance, TAGS).draw(terms * 3)[:terms]
    signed = [chance.choice(["", "", "-"]) + slug + chance.choice(",||") for slug in slugs]
    return {"tags": "".join(signed)[:-1], "sort": chance.choice(SORTS)}


def search_question(chance: random.Random, books: Sequence[tuple[str, str, str]]) -> Question:
    title, byline, isbn = chance.choice(books)
    word = chance.choice(title.split()) if title.isascii() else title[1:3]
    typed = [title, byline, word, word[:3], with_typo(chance, title), with_typo(chance, byline)]
    tags = tag_question(chance, chance.choice([0, 0, 2]))
    return {**tags, "q": chance.choice([*typed, isbn])[:200]}


def ask_mariadb(question: Question) -> None:
    """The first page, the count and the tag counts, by LIKE and joins. It forgives no typo."""

    books = Book.objects.listed()
    for clause in Expression.parse(question["tags"]).clauses:
        tagged = Tagging.objects.filter(book=OuterRef("pk"))
        terms = [Q(Exists(tagged.filter(tag__slug=s)), _negated=negated) for s, negated in clause]
        books = books.filter(reduce(or_, terms))
    for word in question.get("q", "").split():
        columns = "title", "byline", "series__name", "isbn"
        books = books.filter(reduce(or_, (Q(**{f"{c}__icontains": word}) for c in columns)))
    counts = Tagging.objects.filter(book__in=books).values("tag").annotate(books=Count("pk"))
    with suppress(OperationalError):
        books.count()
        list(books.order_by("from_price").values_list("pk")[:24])
        list(counts.order_by("-books")[:36])


@benchmark(books=[200], requests=10, shared_phrases=20)
@sites.throwaway_site()
def autocomplete(
    books: Sequence[int] = (10_000, 100_000), requests: int = 1000, shared_phrases: int = 2000
) -> None:
    """Times prefixes of 1 to 12 characters, as a guest and as a member with a full history."""
    for size in sorted(books):
        sites.command("import_books", write_catalogue("books.csv", size, has_blurbs=True))
        measure_autocomplete(size, requests, shared_phrases)
        print_slowest_redis_command()


def measure_autocomplete(size: int, requests: int, shared_phrases: int) -> None:
    chance = random.Random(seeded(0))
    names = [*Book.objects.values_list("title", flat=True), *map(str, Author.objects.all())]
    sites.execute(
        "CREATE OR REPLACE TABLE peer (text VARCHAR(200), weight INT, KEY (text, weight))"
    )
    weighted = [(name, zlib.crc32(name.encode()) % 1000) for name in names]
    sites.execute_many("INSERT INTO peer VALUES (%s, %s)", weighted)
    readers = [Member.objects.create(username=f"reader-{size}-{n}") for n in range(3)]
    sites.reset_slowlog()
    for name in chance.sample(names, min(shared_phrases, len(names))):
        history.add_search(readers[0], name)
        for reader in readers:
            phrases.count_search(name, reader, "")
    update_suggestions()

    def suggest(path: str, **meta: str) -> Callable[[str], None]:
        return lambda text: sites.get(path, {"q": text}, b"", **meta)

    def record(text: str) -> None:
        history.add_search(readers[1], text)
        phrases.count_search(text, readers[1], "")

    texts = [name[: chance.randint(1, 12)] for name in chance.choices(names, k=requests)]
    token, cookie = f"Bearer {issue_token(readers[0])}", sites.session_cookie(readers[0])
    calls = {
        "API, guest": suggest("/api/v1/suggest"),
        "API, member": suggest("/api/v1/suggest", HTTP_AUTHORIZATION=token),
        "Search box, guest": suggest("/suggestions/"),
        "Search box, member": suggest("/suggestions/", HTTP_COOKIE=cookie),
    }
    warmed = [*names[:20], *texts]
    peer = spread(lambda text: db.fetch(PREFIX_QUERY, f"{text}%"), warmed, warm_up=20)
    table(f"{size:,} books", "Median, ms", "p95, ms", "p95 / SQL", "Target")
    row("SQL LIKE, the query alone", peer.median, peer.p95, 1.0, None)
    for label, call in calls.items():
        median, p95, *_ = spread(call, warmed, warm_up=20)
        row(label, median, p95, p95 / peer.p95, at_most(p95, AUTOCOMPLETE_MS, "ms"))
    median, p95, *_ = spread(record, texts)
    row("Recording a search", median, p95, p95 / peer.p95, None)
