"""Server time of scans, searches and sales at the counter."""

import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from django.test import Client

from accounts.models import Member
from benchmarks import sites
from benchmarks.harness import (
    at_most,
    benchmark,
    milliseconds,
    row,
    rows_of,
    seeded,
    spread_of,
    table,
    write_csv,
)
from benchmarks.made_up_shop import write_catalogue
from shop.catalogue.models import Edition
from shop.counter.models import Kind
from shop.orders.models import Order

SCAN_MS = 50
PER_SHEET = {Kind.SALE: 3, Kind.DELIVERY: 100, Kind.COUNT: 100}


@benchmark(editions=400, scans=12)
@sites.throwaway_site()
def counter(editions: int = 100_000, scans: int = 300) -> None:
    """Scans that many ISBNs into each kind of sheet. Each book has a new and a used edition."""
    books = write_catalogue("books.csv", editions // 2)
    first = next(rows_of(books))
    rows = (each.values() for book in rows_of(books) for each in new_and_used(book))
    sites.command("import_books", write_csv("editions.csv", next(new_and_used(first)), rows))
    chance = random.Random(seeded(0))
    stocked = list(Edition.objects.filter(stock__gt=0).values_list("isbn", "book__title"))
    clerk = sites.browser(Member.objects.create_superuser("clerk"), **{"X-Counter": "1"})
    times: dict[str, list[float]] = defaultdict(list)
    for kind, size in PER_SHEET.items():
        chosen = chance.sample(stocked, scans)
        for start in range(0, scans, size):
            fill_sheet(clerk, kind, chosen[start : start + size], times)
    if Order.objects.count() != len(times["Taking cash"]):
        sys.exit("A sale made no order.")
    peer = spread_of(times.pop("peer"))
    table(f"{Edition.objects.count():,} editions", "Median, ms", "p95, ms", "Times peer", "Target")
    row("Peer: one SQL lookup by ISBN", peer.median, peer.p95, 1.0, "")
    for name, taken in times.items():
        found = spread_of(taken)
        target = at_most(found.p95, SCAN_MS, "ms") if name.startswith("Scan") else ""
        row(name, found.median, found.p95, found.p95 / peer.p95, target)


def new_and_used(book: dict[str, str]) -> Iterator[dict[str, str]]:
    yield book | {"work": book["sku"], "condition": "new"}
    yield book | {"work": book["sku"], "condition": "good", "sku": f"{book['sku']}u", "stock": "0"}


def fill_sheet(
    clerk: Client, kind: Kind, books: list[tuple[str, str]], times: dict[str, list[float]]
) -> None:
    address, answer = clerk.get(f"/admin/counter/{kind}/")["Location"], ""

    def send(name: str, **data: str) -> None:
        def post() -> None:
            nonlocal answer
            answer = clerk.post(address, data).text

        times[name].append(milliseconds(post))
        if "errornote" in answer:
            sys.exit(f"The counter refused {data}.")

    for isbn, _title in books:
        lookup = Edition.objects.filter(isbn=isbn).select_related("book").order_by("pk")
        times["peer"].append(milliseconds(lookup.first))
        send(f"Scan for a {kind.value}", action="scan", code=isbn)
        if kind != Kind.SALE:  # It asks whether this is the new copy or the used one.
            send("Choosing an edition", action="add", edition=str(lookup[0].pk))
    if kind == Kind.SALE:
        total = re.findall(r'name="total" value="([^"]+)"', answer)[0]
        send("Searching by title", action="scan", code=books[0][1])
        send("Taking cash", action="cash", total=total)
    else:
        send(f"Finishing a {kind.value} of {PER_SHEET[kind]} titles", action="finish")
