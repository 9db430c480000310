"""Server time of browsing and searching, beside the same questions put to MariaDB alone.

Run it as `python -m benchmarks.search [BOOKS ...]`. With `--known-items FILE` it measures instead
how often a book of that catalogue is found by its title with one typo.
"""

import argparse
import random
import string
import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from wsgiref.util import setup_testing_defaults

import numpy as np
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import OperationalError, connection
from django.db.models import Count, Exists, OuterRef, Q

from benchmarks.large_catalogue import TAGS, Zipf, write_catalogue
from benchmarks.site import throwaway_site
from benchmarks.timing import milliseconds as timed
from benchmarks.timing import spread

TAGS_MS, SEARCH_MS, AS_YOU_TYPE_MS, REDIS_MS = 15, 30, 2, 10
QUESTIONS = 300
PEER_QUESTIONS = 10
PEER_SECONDS = 5  # A statement is stopped after this long, which flatters the peer.
KNOWN_ITEMS = 1000
SORTS = ["relevance", "popularity", "newest", "price", "-price"]

Question = dict[str, str]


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
    from shop.catalogue.models import Book, Tagging
    from shop.catalogue.tag_expression import Expression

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
        list(books.order_by("price").values_list("pk")[:24])
        list(counts.order_by("-books")[:36])


def serve(site: Any, path: str, question: Question) -> None:
    request = {"PATH_INFO": path, "QUERY_STRING": urlencode(question), "HTTP_HOST": "localhost"}
    setup_testing_defaults(request)
    response = site(request, lambda status, headers: None)
    response.close()
    if response.status_code != 200:
        raise RuntimeError(f"{path} answered {response.status_code} to {question}")


def report(name: str, ask: Callable[[Any], object], asked: Sequence[Any], target: int = 0) -> float:
    median, p95, _most = spread(ask, asked)
    verdict = f"target {target} ms: {'met' if p95 <= target else 'MISSED'}" if target else ""
    print(f"  {name:<34}p50 {median:8.1f} ms   p95 {p95:8.1f} ms   {verdict}", flush=True)
    return p95


def measure(home: Path, size: int) -> bool:
    from core.redis.client import redis
    from shop.catalogue.edits import Edit
    from shop.catalogue.models import Book
    from shop.catalogue.services import save_books
    from shop.search import journal
    from shop.search.index import Index, current_index
    from shop.search.queries import find_as_you_type

    write_catalogue(home / "books.csv", size)
    redis().config_set("slowlog-log-slower-than", 500)
    redis().config_set("slowlog-max-len", 10_000)
    redis().slowlog_reset()
    call_command("import_books", str(home / "books.csv"), verbosity=0)
    print(f"{size:,} books")
    print(
        f"  Building the index: {timed(lambda: Index.built(journal.latest_version())) / 1000:.1f} s"
    )
    tracemalloc.start()
    index = Index.built(journal.latest_version())
    held, peak = (number / 1e6 for number in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    del index
    print(f"  Its memory: {held:.0f} MB, and {peak:.0f} MB while it is built")
    current_index()
    save_books([Edit("b1", {"title": f"A Title Among {size}"})])
    print(f"  Taking in one edit: {timed(current_index):.0f} ms")

    chance, site = random.Random(size), get_wsgi_application()
    books = list(Book.objects.order_by("pk").values_list("title", "byline", "isbn"))
    tags = [tag_question(chance, chance.randint(1, 6)) for _ in range(QUESTIONS)]
    longest = [tag_question(chance, 40) for _ in range(QUESTIONS)]
    searches = [search_question(chance, books) for _ in range(QUESTIONS)]
    typing = [question["q"][: chance.randint(1, 20)] for question in searches]
    page, listing, counts = (
        partial(serve, site, path) for path in ("/books/", "/api/v1/books", "/api/v1/tags")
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
    p95 = {row[0]: report(*row) for row in rows}
    with connection.cursor() as cursor:
        cursor.execute(f"SET max_statement_time = {PEER_SECONDS}")
    for name, asked in (("1 to 6 tags", tags), ("search", searches)):
        peer = report(f"{name}: MariaDB alone", ask_mariadb, asked[:PEER_QUESTIONS])
        print(f"    {peer / p95[f'{name}: page']:.0f} times the whole page")
    connection.close()
    slow = max(redis().slowlog_get(10_000), key=lambda entry: entry["duration"], default=None)
    slowest = slow["duration"] / 1000 if slow else 0.5
    command = slow["command"][:40] if slow else "none took longer"
    print(f"  Slowest Redis command, the import included: {slowest:.1f} ms ({command})")
    return slowest <= REDIS_MS and all(p95[name] <= target for name, _, _, target in rows)


def known_items(catalogue: Path) -> None:
    """A book counts as found if one of the same title is, since the query cannot tell which."""
    from shop.catalogue.models import Book
    from shop.search.queries import find_as_you_type

    call_command("import_books", str(catalogue), verbosity=0)
    chance = random.Random(0)
    titles = {book.pk: book.cover_title.casefold() for book in Book.objects.order_by("pk")}
    wanted = chance.sample(list(titles.values()), min(KNOWN_ITEMS, len(titles)))
    for name, spoil in (("as written", str), ("with one typo", partial(with_typo, chance))):
        found = [[titles[pk] for pk in find_as_you_type(spoil(title), 10)] for title in wanted]
        first = np.mean([hits[:1] == [title] for title, hits in zip(wanted, found, strict=True)])
        in_ten = np.mean([title in hits for title, hits in zip(wanted, found, strict=True)])
        print(f"Title {name}: first {first:.1%}, in the first ten {in_ten:.1%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("books", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--known-items", type=Path, metavar="FILE")
    options = parser.parse_args()
    with throwaway_site() as home:
        if options.known_items:
            known_items(options.known_items)
            return 0
        met = [measure(home, size) for size in sorted(options.books)]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
