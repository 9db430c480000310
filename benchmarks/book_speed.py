"""A refresh of the book model and the time to serve a list, in a large made-up community."""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

import numpy as np
from django.core.management import call_command
from django.db import connection

from benchmarks.large_catalogue import write_catalogue
from benchmarks.site import throwaway_site
from benchmarks.tables import write_csv
from benchmarks.timing import spread

CIRCLES = 200
SAMPLE = 500
REFRESH = "from social.recommendations.training import refresh; refresh()"
# What readers of the member's books liked most, asked of SQL each time.
PEER = """
    SELECT theirs.book_id FROM social_entry mine
    JOIN social_entry shared ON shared.book_id = mine.book_id
    JOIN social_entry theirs ON theirs.member_id = shared.member_id
    WHERE mine.member_id = %s GROUP BY theirs.book_id ORDER BY COUNT(*) DESC LIMIT 10"""


def pairs(size: int, count: int, seed: int) -> Iterator[tuple[int, int]]:
    """A few members do much and a few things are liked by many, mostly within their own circle."""
    chance = np.random.default_rng(seed)
    activity, appeal = chance.lognormal(0, 1.1, size), 1 / (np.arange(size) + 20)
    member = chance.choice(size, 2 * count, p=activity / activity.sum())
    item = chance.choice(size, 2 * count, p=appeal / appeal.sum())
    nearby = (item - item % CIRCLES + member % CIRCLES) % size
    item = np.where(chance.random(2 * count) < 0.6, nearby, item)
    distinct = chance.permutation(np.unique((member * size + item)[member != item]))[:count]
    return (divmod(pair, size) for pair in np.sort(distinct).tolist())


def fill(home: Path, size: int, count: int) -> None:
    write_catalogue(home / "books.csv", size)
    likes = ((f"m{member}", f"b{book + 1}") for member, book in pairs(size, count, 1))
    write_csv(home / "likes.csv", ["member", "sku"], likes)
    follows = ((f"m{member}", f"m{other}") for member, other in pairs(size, count, 2))
    write_csv(home / "follows.csv", ["follower", "followed"], follows)
    for name in ("books", "likes", "follows"):
        began = time.monotonic()
        call_command(f"import_{name}", str(home / f"{name}.csv"), stdout=StringIO())
        print(f"import_{name}: {time.monotonic() - began:.0f} s", flush=True)


def measure_refresh() -> bool:
    began = time.monotonic()
    child = subprocess.Popen([sys.executable, "manage.py", "shell", "-v0", "-c", REFRESH])
    _pid, status, usage = os.wait4(child.pid, 0)
    seconds, megabytes = time.monotonic() - began, usage.ru_maxrss / 1024
    print(f"Refresh: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)
    return status == 0 and seconds <= 600 and megabytes <= 4096


def measure_lists() -> bool:
    from accounts.models import Member
    from social.recommendations.books import books_for
    from social.recommendations.people import people_for

    ids = random.Random(0).sample(list(Member.objects.values_list("pk", flat=True)), SAMPLE)
    members = {member.username: member for member in Member.objects.filter(pk__in=ids)}

    def ask_peer(name: str) -> None:
        with connection.cursor() as cursor:
            cursor.execute(PEER, [members[name].pk])

    peer = spread(ask_peer, list(members)[:20]).median
    print(f"Readers of the same books, in SQL: median {peer:.0f} ms")
    is_met = True
    for state in ("first call", "second call"):
        books = spread(lambda name: books_for(members[name], 10), members)
        people = spread(lambda name: people_for(members[name], 10), members)
        print(
            f"{state}: books median {books.median:.1f} ms "
            f"({peer / books.median:.0f} x SQL's speed), "
            f"p95 {books.p95:.1f}; people median {people.median:.1f}, p95 {people.p95:.1f}"
        )
        is_met = max(books.p95, people.p95) <= 20
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="books, and members")
    parser.add_argument("--likes", type=int, default=2_000_000, help="and as many follows")
    options = parser.parse_args()
    with throwaway_site() as home:
        fill(home, options.size, options.likes)
        return int(not all([measure_refresh(), measure_lists()]))


if __name__ == "__main__":
    raise SystemExit(main())
