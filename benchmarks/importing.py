"""How fast books are imported and exported on MariaDB, beside bare SQL in the same run.

python -m benchmarks.importing [BOOKS ...]
"""

import csv
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from django.db import connection, transaction

from benchmarks.large_catalogue import TAGS, write_catalogue
from benchmarks.site import throwaway_site
from core.batches import batched

BOOKHALL = str(Path(sys.executable).with_name("bookhall"))
# What an import of new books fills.
TABLES = ["book", "book_tags", "credit", "author", "tag", "series", "publisher"]
BATCH_SIZE = 500
PEER_COLUMNS = ["sku", "title", "authors", "isbn", "year", "language", "price", "stock"]
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""


class Cost(NamedTuple):
    seconds: float
    megabytes: int


def bookhall(*arguments: str | Path, expect: str) -> Cost:
    """The whole command, start-up included."""
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", MEASURER, BOOKHALL, *arguments]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    if expect not in said:
        sys.exit(f"Expected “{expect}”, but bookhall said:\n{said}")
    return Cost(time.perf_counter() - began, int(said.split()[-1]))


def rows_of(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def write_repriced(source: Path, target: Path) -> None:
    with target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(next(rows_of(source))))
        writer.writeheader()
        writer.writerows(row | {"price": Decimal(row["price"]) + 1} for row in rows_of(source))


def execute(*statements: str) -> None:
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def bare_insert(path: Path) -> float:
    """Books and their tags alone, unchecked, into tables with the same indexes."""
    execute(
        "CREATE OR REPLACE TABLE peer_book (id BIGINT PRIMARY KEY, sku VARCHAR(64) UNIQUE,"
        " title VARCHAR(500), authors TEXT, isbn VARCHAR(13), year SMALLINT, language VARCHAR(35),"
        " price DECIMAL(12, 2), stock INT, KEY (isbn))",
        "CREATE OR REPLACE TABLE peer_tags LIKE shop_book_tags",
    )
    tag_ids = {tag: number for number, tag in enumerate(TAGS)}
    began = time.perf_counter()
    for batch in batched(enumerate(rows_of(path)), BATCH_SIZE):
        books: list[Any] = [(pk, *(row[name] for name in PEER_COLUMNS)) for pk, row in batch]
        tags = [(pk, tag_ids[tag]) for pk, row in batch for tag in row["tags"].split("; ")]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO peer_book VALUES (%s{', %s' * 8})", books)
            cursor.executemany("INSERT INTO peer_tags (book_id, tag_id) VALUES (%s, %s)", tags)
    return time.perf_counter() - began


def bare_update(path: Path) -> float:
    began = time.perf_counter()
    for batch in batched(rows_of(path), BATCH_SIZE):
        with transaction.atomic(), connection.cursor() as cursor:
            prices = [(row["price"], row["sku"]) for row in batch]
            cursor.executemany("UPDATE peer_book SET price = %s WHERE sku = %s", prices)
    return time.perf_counter() - began


def measure(folder: Path, books: int, start_up: Cost) -> None:
    new, repriced = folder / "new.csv", folder / "repriced.csv"
    write_catalogue(new, books)
    write_repriced(new, repriced)

    def show(job: str, cost: Cost, peer: float | None = None) -> None:
        work = max(cost.seconds - start_up.seconds, 0.001)
        rates = f"{books / cost.seconds:,.0f} | {books / work:,.0f}"
        ratio = f"{work / peer:.1f}" if peer else ""
        print(f"| {books:,} | {job} | {rates} | {ratio} | {cost.megabytes} |", flush=True)

    inserting, updating = bare_insert(new), bare_update(repriced)
    execute("DROP TABLE peer_book, peer_tags", *(f"TRUNCATE shop_{name}" for name in TABLES))
    show("new books", bookhall("import_books", new, expect=f"{books:,} added"), inserting)
    show("every price", bookhall("import_books", repriced, expect=f"{books:,} updated"), updating)
    for format in ("csv", "xlsx"):
        export = folder / f"export.{format}"
        show(f"export, {format}", bookhall("export_books", export, expect=f"{books:,} books"))
        cost = bookhall("import_books", export, expect=f"{books:,} unchanged")
        show(f"that {format} again", cost)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], metavar="BOOKS")
    sizes = parser.parse_args().sizes
    with throwaway_site() as home:
        empty = [bookhall("export_books", home / "empty.csv", expect="0 books") for _ in range(3)]
        start_up = min(empty)
        print(f"A command takes {start_up.seconds:.1f} s and {start_up.megabytes} MB to start.\n")
        print("| Books | Job | Books/s | Once started | Times bare SQL | MB |")
        print("|---" * 6 + "|")
        for books in sizes:
            measure(home, books, start_up)


if __name__ == "__main__":
    main()
