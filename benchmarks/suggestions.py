"""Suggestions at 10,000 and 100,000 books, beside a SQL prefix search ordered by weight."""

import argparse
import random
import zlib
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path
from urllib.parse import urlencode

from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import connection
from django.test import Client, RequestFactory

from benchmarks import timing
from benchmarks.large_catalogue import write_catalogue
from benchmarks.site import throwaway_site
from core.redis.client import redis

SHARED_PHRASES = 2_000
PEER = "SELECT text FROM peer WHERE text LIKE %s ORDER BY weight DESC LIMIT 10"


def milliseconds(call: Callable[[str], object], texts: Sequence[str]) -> tuple[float, float]:
    """The median and the 95th percentile."""
    return timing.spread(call, texts)[:2]


def getter(path: str, **headers: str) -> Callable[[str], object]:
    """A request through Django's whole stack, without a network."""
    site = WSGIHandler()
    environ = RequestFactory().get(path, headers={"Host": "localhost", **headers}).environ

    def get(text: str) -> None:
        response = site({**environ, "QUERY_STRING": urlencode({"q": text})}, lambda *_: len)
        response.close()
        if response.status_code != 200:
            raise SystemExit(f"{path} answered {response.status_code} for {text!r}.")

    return get


def fill(home: Path, books: int) -> list[str]:
    """Imports the books, and gives their titles and authors. The peer gets a table of those."""
    from shop.models import Author, Book

    write_catalogue(home / "books.csv", books)
    call_command("import_books", str(home / "books.csv"), stdout=StringIO())
    names = [*Book.objects.values_list("title", flat=True), *map(str, Author.objects.all())]
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS peer")
        cursor.execute("CREATE TABLE peer (text VARCHAR(200), weight INT, INDEX (text, weight))")
        rows = [(name, zlib.crc32(name.encode()) % 1000) for name in names]
        cursor.executemany("INSERT INTO peer VALUES (%s, %s)", rows)
    return names


def ask_peer(text: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(PEER, [f"{text}%"])
        cursor.fetchall()


def measure(home: Path, books: int, requests: int) -> None:
    from accounts import tokens
    from accounts.models import Member
    from shop.search import history, phrases
    from shop.search.tasks import update_suggestions

    chance = random.Random(0)
    names = fill(home, books)
    readers = [Member.objects.create(username=f"reader-{books}-{n}") for n in range(3)]
    redis().config_set("slowlog-log-slower-than", 100)
    redis().config_set("slowlog-max-len", 100_000)
    redis().slowlog_reset()
    for name in chance.sample(names, SHARED_PHRASES):
        history.add_search(readers[0], name)
        for reader in readers:
            phrases.count_search(name, reader, "")
    update_suggestions()

    texts = [name[: chance.randint(1, 12)] for name in chance.choices(names, k=requests)]
    token = f"Bearer {tokens.issue_token(readers[0])}"
    browser = Client()
    browser.force_login(readers[0])
    cookie = f"sessionid={browser.session.session_key}"
    calls = {
        "SQL LIKE, the query alone": ask_peer,
        "API, guest": getter("/api/v1/suggest"),
        "API, member": getter("/api/v1/suggest", Authorization=token),
        "Search box, guest": getter("/suggestions/"),
        "Search box, member": getter("/suggestions/", Cookie=cookie),
    }
    timings = {}
    for label, call in calls.items():
        for name in names[:20]:
            call(name)
        timings[label] = milliseconds(call, texts)

    def record(text: str) -> None:
        history.add_search(readers[1], text)
        phrases.count_search(text, readers[1], "")

    timings["Recording a search"] = milliseconds(record, texts)
    peer = timings["SQL LIKE, the query alone"][1]
    print(f"\n{books:,} books\n{'':28}{'median':>9}{'p95':>9}{'p95 / SQL':>11}")
    for label, (median, p95) in timings.items():
        print(f"{label:28}{median:6.2f} ms{p95:6.2f} ms{p95 / peer:11.2f}")
    slowest = max((entry["duration"] for entry in redis().slowlog_get(100_000)), default=100)
    print(f"Slowest Redis command: {slowest / 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--requests", type=int, default=1_000)
    options = parser.parse_args()
    with throwaway_site() as home:
        for books in sorted(options.books):  # Each import replaces the smaller one's books.
            measure(home, books, options.requests)


if __name__ == "__main__":
    main()
