"""Importing a catalogue, an EPUB, a community's likes and a member's library."""

import random
import re
import zipfile
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import nh3
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from lxml import etree
from PIL import Image

from accounts.models import Member
from benchmarks.harness import (
    PUBLIC_DATA,
    Cost,
    benchmark,
    bookhall,
    has_data,
    row,
    rows_of,
    seconds,
    seeded,
    table,
    target,
    write_csv,
)
from benchmarks.made_up_feeds import write_onix, write_shopify
from benchmarks.made_up_shop import write_catalogue
from benchmarks.sites import execute, execute_many, throwaway_site
from core.batches import batched
from core.db import fetch
from shop.catalogue.models import Book
from shop.imports.models import BookImport
from social.imports.matching import Matcher
from social.imports.models import LibraryImport
from social.imports.services import start_library_import


def start_up_seconds() -> float:
    """Of a command with nothing to do, so the site must still be empty."""
    cost = min(bookhall("export_books", "empty.csv", expect="0 books") for _ in range(3))
    print(f"A command takes {cost.seconds:.1f} s and {cost.megabytes} MB to start.")
    return cost.seconds


# The catalogue

FILLED_TABLES = [
    f"shop_{name}"
    for name in (
        *("book", "edition", "stockmovement", "book_tags", "credit", "author", "tag", "series"),
        *("publisher", "formeraddress", "coverlink"),
    )
]
BATCH_SIZE = 500
MOST_TIMES_SQL, MOST_IMPORT_MEGABYTES = 2, 400


@benchmark(books=[100])
@throwaway_site()
def catalogue(books: Sequence[int] = (10_000, 100_000), only_new: bool = False) -> None:
    """Imports new books in each format, changes every price, undoes that, and exports them."""
    start_up = start_up_seconds()
    table("Books", "Job", "Books/s", "Once started", "Times bare SQL", "MB", "Target")
    for size in books:
        measure_catalogue(size, start_up, only_new)


def measure_catalogue(books: int, start_up: float, only_new: bool) -> None:
    def show(job: str, cost: Cost, peer: float = 0) -> None:
        work, verdict = max(cost.seconds - start_up, 0.001), None
        if job.startswith("new"):
            is_met = work <= MOST_TIMES_SQL * peer and cost.megabytes < MOST_IMPORT_MEGABYTES
            verdict = target(is_met, f"{MOST_TIMES_SQL} times, {MOST_IMPORT_MEGABYTES} MB")
        ratio = work / peer if peer else None
        row(books, job, books / cost.seconds, books / work, ratio, cost.megabytes, verdict)

    new = write_catalogue("new.csv", books)
    for name, file in {
        "ONIX": write_onix(new),
        "Shopify": write_shopify(new),
        "table": new,
    }.items():
        emptied = (f"TRUNCATE {table}" for table in [*FILLED_TABLES, "shop_importstep"])
        execute("SET foreign_key_checks = 0", *emptied, "SET foreign_key_checks = 1")
        cost = bookhall("import_books", file, expect=f"{books:,} added")
        show(f"new books, {name}", cost, bare_insert_seconds())
    if only_new:
        return
    dearer = ((book | {"price": Decimal(book["price"]) + 1}).values() for book in rows_of(new))
    repriced = write_csv("repriced.csv", next(rows_of(new)), dearer)
    updating = seconds(lambda: bare_update(repriced))
    show("every price", bookhall("import_books", repriced, expect=f"{books:,} updated"), updating)
    latest = str(BookImport.objects.latest("pk").pk)
    show("undoing that", bookhall("undo_import", latest, expect="is undone"), updating)
    for format in ("csv", "xlsx"):
        export = f"export.{format}"
        show(f"export, {format}", bookhall("export_books", export, expect=f"{books:,} books"))
        cost = bookhall("import_books", export, expect=f"{books:,} unchanged")
        show(f"that {format} again", cost)


def bare_insert_seconds() -> float:
    """Inserts the rows that the import made, ready-made, into tables with the same indexes."""
    taken, books = 0.0, Book.objects.count()
    for name in FILLED_TABLES:
        execute(f"CREATE OR REPLACE TABLE peer_{name} LIKE {name}")
        ((count, last),) = fetch(f"SELECT COUNT(*), COALESCE(MAX(id), 0) FROM {name}")
        step = max(BATCH_SIZE, BATCH_SIZE * count // books)  # As many statements as the import.
        for start in range(0, last, step):
            if rows := fetch(
                f"SELECT * FROM {name} WHERE id > %s AND id <= %s", start, start + step
            ):
                insert = f"INSERT INTO peer_{name} VALUES ({', '.join(['%s'] * len(rows[0]))})"
                taken += seconds(partial(transaction.atomic(execute_many), insert, rows))
    return taken


def bare_update(path: Path) -> None:
    for batch in batched(rows_of(path), BATCH_SIZE):
        with transaction.atomic():
            prices = [(book["price"], book["sku"]) for book in batch]
            execute_many("UPDATE peer_shop_edition SET price = %s WHERE sku = %s", prices)


# An EPUB

WORDS_PER_CHAPTER = 5_000
WORDS_PER_PARAGRAPH = 50
MOST_SECONDS, MOST_MEGABYTES, AT_WORDS = 10, 300, 500_000
XHTML = 'xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops"'


@benchmark(words=[10_000])
@throwaway_site()
def epub(words: Sequence[int] = (AT_WORDS, 2_000_000)) -> None:
    """Imports a book of each length, and then the same file again."""
    start_up = start_up_seconds()
    table("Words", "Job", "Seconds", "Once started", "Times the peer", "MB", "Target")
    for size in words:
        write_epub(path := Path(f"{size}.epub"), size)
        peer, chapters = seconds(partial(bare_parse, path)), size // WORDS_PER_CHAPTER + 1
        for job, outcome in (("new", "chapters"), ("again", "unchanged")):
            taken, megabytes = bookhall("import_epub", path, expect=f"{chapters} {outcome}")
            work, is_met = (
                max(taken - start_up, 0.0),
                taken < MOST_SECONDS and megabytes < MOST_MEGABYTES,
            )
            goal = f"under {MOST_SECONDS} s and {MOST_MEGABYTES} MB"
            verdict = target(is_met, goal) if size <= AT_WORDS else None
            row(size, job, taken, work, work / peer, megabytes, verdict)


def page(body: str) -> str:
    return f"<html {XHTML}><head><title/></head><body>{body}</body></html>"


def chapter(number: int, vocabulary: list[str], chance: random.Random) -> str:
    paragraphs = []
    for _ in range(WORDS_PER_CHAPTER // WORDS_PER_PARAGRAPH):
        first, *rest = chance.choices(vocabulary, k=WORDS_PER_PARAGRAPH)
        paragraphs.append(f'<p class="text">“<em>{first}</em>,” {" ".join(rest)}.</p>')
    mark = f'<a epub:type="noteref" href="notes.xhtml#n{number}">{number}</a>'
    return page(f'<h1>{number}</h1><p><img src="{number}.jpg"/>{mark}</p>{"".join(paragraphs)}')


def write_epub(path: Path, words: int) -> None:
    """Each chapter has a picture and an endnote."""
    chance = random.Random(seeded(words))
    vocabulary = ["".join(chance.choices("etaoinshrdlué", k=2 + n % 7)) for n in range(20_000)]
    numbers = range(1, words // WORDS_PER_CHAPTER + 1)
    names = [*map(str, numbers), "notes"]
    items = "".join(f'<item id="p{name}" href="{name}.xhtml"/>' for name in names)
    spine = "".join(f'<itemref idref="p{name}"/>' for name in names)
    entries = "".join(f'<li><a href="{name}.xhtml">Chapter {name}</a></li>' for name in names)
    notes = "".join(f'<li epub:type="endnote" id="n{number}">A note.</li>' for number in numbers)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("META-INF/container.xml", '<c><rootfile full-path="book.opf"/></c>')
        book.writestr(
            "book.opf",
            f"<package><metadata><title>{words} words</title></metadata><manifest>{items}"
            f'<item id="nav" href="nav.xhtml" properties="nav"/></manifest><spine>{spine}</spine>'
            "</package>",
        )
        book.writestr("nav.xhtml", page(f"<nav><ol>{entries}</ol></nav>"))
        book.writestr("notes.xhtml", page(f"<ol>{notes}</ol>"))
        for number in numbers:
            book.writestr(f"{number}.xhtml", chapter(number, vocabulary, chance))
            picture = Image.frombytes("L", (80, 120), chance.randbytes(9600)).resize((800, 1200))
            picture.save(encoded := BytesIO(), "JPEG")
            book.writestr(f"{number}.jpg", encoded.getvalue())


def bare_parse(path: Path) -> None:
    """Unzips it, and parses and sanitises each page. Nothing is counted, linked or stored."""
    with zipfile.ZipFile(path) as book:
        for name in book.namelist():
            content = book.read(name)
            if name.endswith(".xhtml"):
                nh3.clean(etree.tostring(etree.fromstring(content), encoding="unicode"))


# Likes

LIKES_EACH = 20


@benchmark(count=1000)
@throwaway_site()
def likes(count: int = 2_000_000) -> None:
    """Imports that many likes twice, beside inserts into a table with the same indexes."""
    size, chance = max(count // LIKES_EACH, LIKES_EACH), random.Random(seeded(0))
    pairs = [(who, book) for who in range(size) for book in chance.sample(range(size), LIKES_EACH)]
    books = write_csv("books.csv", ["sku", "title"], ((f"b{n}", f"Book {n}") for n in range(size)))
    file = write_csv("likes.csv", ["member", "sku"], ((f"m{m}", f"b{b}") for m, b in pairs))
    bookhall("import_books", books, expect="added")
    first = bookhall("import_likes", file, expect=f"{len(pairs):,} added")
    again = bookhall("import_likes", file, expect=f"{len(pairs):,} unchanged")
    execute("CREATE TABLE peer_entry LIKE social_entry")
    peer = seconds(lambda: bare_insert_likes(pairs))
    table(f"{len(pairs):,} likes", "Seconds", "Times bare SQL", "MB")
    for job, cost in (("new", first), ("again", again)):
        row(job, cost.seconds, cost.seconds / peer, cost.megabytes)


def bare_insert_likes(pairs: list[tuple[int, int]]) -> None:
    columns = "member_id, book_id, status, is_liked, audience, changed_at"
    for batch in batched(pairs, 5000):
        values = ",".join(f"({member},{book},'',1,'everyone',NOW())" for member, book in batch)
        execute(f"INSERT INTO peer_entry ({columns}) VALUES {values}")


# A member's library


class Case(NamedTuple):
    title: str
    authors: list[str]
    sku: str | None  # None where the files do not say which book it is.


Method = Callable[[Case], str | None]


@benchmark(books=100, no_accuracy=True)
@throwaway_site()
def library(
    data: Path = PUBLIC_DATA / "books",
    books: int = 100_000,
    rows: int = 2000,
    show: bool = False,
    no_accuracy: bool = False,
) -> None:
    """Matches public rows without their ISBNs, then times a library against made-up books.

    The data is catalogue.csv, as-published-goodreads.csv and as-published-goodbooks.csv.
    --show lists the matches that are not known to be right. --books 0 leaves speed out.
    """
    if not no_accuracy and has_data(data):
        bookhall("import_books", data / "catalogue.csv", expect="added")
        matching_accuracy(cases_in(data), show)
    if books:
        matching_speed(books, rows)


def cases_in(folder: Path) -> dict[str, list[Case]]:
    """The truth is Goodreads' own id of the edition, or else the ISBN. Neither is matched on."""
    goodbooks = list(rows_of(folder / "as-published-goodbooks.csv"))
    by_isbn = {r["isbn"]: r["sku"] for r in rows_of(folder / "catalogue.csv") if r["isbn"]}
    by_id = {r["goodreads_book_id"]: f"gb{r['book_id']}" for r in goodbooks}

    def of_goodbooks(column: str) -> list[Case]:
        rows = (r for r in goodbooks if r[column].strip())
        return [Case(r[column], r["authors"].split(", "), f"gb{r['book_id']}") for r in rows]

    return {
        "goodreads": [
            Case(
                r["title"], r["authors"].split("/"), by_id.get(r["bookID"], by_isbn.get(r["isbn"]))
            )
            for r in rows_of(folder / "as-published-goodreads.csv")
        ],
        "goodbooks": of_goodbooks("title"),
        "goodbooks, original titles": of_goodbooks("original_title"),
    }


def methods() -> dict[str, Method]:

    def loose(title: str, author: str) -> tuple[str, str]:
        return re.split("[:(]", title)[0].strip().lower(), author.strip().rpartition(" ")[2].lower()

    books = list(Book.objects.order_by("-pk").values_list("pk", "sku", "title", "byline"))
    skus = {pk: sku for pk, sku, _title, _byline in books}
    keyed = {loose(title, byline.split(",")[0]): sku for _pk, sku, title, byline in books}
    matcher = Matcher()
    return {
        "Bookhall": lambda case: skus.get(matcher.match(case.title, case.authors).book or 0),
        "main title and surname": lambda case: keyed.get(loose(case.title, case.authors[0])),
    }


def matching_accuracy(files: dict[str, list[Case]], show: bool) -> None:
    titles = dict(Book.objects.values_list("sku", "title"))

    def matches(label: str, method: Method, cases: list[Case]) -> list[tuple[Case, str]]:
        found = [(case, sku) for case in cases if (sku := method(case))]
        for case, sku in found:
            if show and label == "Bookhall" and case.sku != sku:
                print(f"  {case.sku or '?'}: {case.title} -> {titles[sku]}")
        return found

    table("Rows", "Method", "Known", "Wrong", "Precision", "Recall", "Unknown rows matched")
    for label, method in methods().items():
        for name, cases in files.items():
            found = matches(label, method, cases)
            known = sum(case.sku is not None for case in cases)
            right = sum(case.sku == sku for case, sku in found)
            wrong = sum(case.sku not in (None, sku) for case, sku in found)
            shares = f"{right / (right + wrong):.2%}", f"{right / known:.1%}"
            row(name, label, known, wrong, *shares, len(found) - right - wrong)
    # The harder test: a row whose book is absent has only wrong books to be matched to.
    absent = set(random.Random(seeded(0)).sample(sorted(titles), len(titles) // 2))
    Book.objects.filter(sku__in=absent).delete()
    table("With half of the catalogue removed", "Method", "Rows of removed books", "Matched")
    for label, method in methods().items():
        for name, cases in files.items():
            removed = [case for case in cases if case.sku in absent]
            row(name, label, len(removed), len(matches(label, method, removed)))


def matching_speed(books: int, rows: int) -> None:
    bookhall("import_books", file := write_catalogue("large.csv", books), expect="added")
    sample = random.Random(seeded(0)).sample(list(rows_of(file)), min(rows, books))
    owned = [(book["title"], book["authors"].split("; ")) for book in sample]
    table(f"{len(owned):,} rows, {Book.objects.count():,} books", "Time")
    row("Reading the catalogue, s", seconds(Matcher))
    matcher, few = Matcher(), owned[:50]
    ours = seconds(lambda: [matcher.match(*book) for book in owned]) / len(owned)
    peer = seconds(lambda: [list(Book.objects.filter(title=t)) for t, _ in few]) / len(few)
    row("Matching a row, ms", 1000 * ours)
    row("That, in times a SQL search for its title", ours / peer)
    header = ["Title", "Authors", "Read Status", "Star Rating", "Review"]
    exported = ([title, ", ".join(names), "read", 4, "Good."] for title, names in owned)
    export = SimpleUploadedFile(
        "export.csv", write_csv("export.csv", header, exported).read_bytes()
    )
    member = Member.objects.create(username="reader")
    upload = partial(start_library_import, member, export, audience="everyone", with_reviews=True)
    row("Uploading, with reviews, s", seconds(upload))
    work = seconds(lambda: LibraryImport.run(member.library_imports.get().pk))
    row(f"Shelving {member.entries.count():,} in the background, s", work)
