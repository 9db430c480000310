"""How often a library's rows are matched rightly with their ISBNs withheld, and how fast.

python -m benchmarks.library_matching FOLDER [--books N] [--show]

FOLDER holds catalogue.csv, as-published-goodreads.csv and as-published-goodbooks.csv.
"""

import random
import re
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile

from benchmarks.commands import bookhall
from benchmarks.large_catalogue import write_catalogue
from benchmarks.site import throwaway_site
from benchmarks.tables import rows_of, write_csv
from benchmarks.timing import seconds

LIBRARY_ROWS = 2000


class Case(NamedTuple):
    title: str
    authors: list[str]
    sku: str | None  # None where the files do not say which book it is.


Method = Callable[[Case], str | None]


def cases_in(folder: Path) -> dict[str, list[Case]]:
    """The truth is Goodreads' own id of the edition, or else the ISBN. Neither is matched on."""
    goodbooks = list(rows_of(folder / "as-published-goodbooks.csv"))
    by_isbn = {row["isbn"]: row["sku"] for row in rows_of(folder / "catalogue.csv") if row["isbn"]}
    by_id = {row["goodreads_book_id"]: f"gb{row['book_id']}" for row in goodbooks}

    def of_goodbooks(column: str) -> list[Case]:
        rows = (row for row in goodbooks if row[column].strip())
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
    from shop.catalogue.models import Book
    from social.imports.matching import Matcher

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


def print_accuracy(folder: Path, show: bool) -> None:
    from shop.catalogue.models import Book

    files, titles = cases_in(folder), dict(Book.objects.values_list("sku", "title"))
    print("| Rows | Method | Known | Wrong | Precision | Recall | Unknown rows matched |")
    for label, method in methods().items():
        for name, cases in files.items():
            found = [(case, sku) for case in cases if (sku := method(case))]
            known = sum(case.sku is not None for case in cases)
            right = sum(case.sku == sku for case, sku in found)
            wrong = sum(case.sku not in (None, sku) for case, sku in found)
            print(
                f"| {name} | {label} | {known:,} | {wrong} | {right / (right + wrong):.2%} "
                f"| {right / known:.1%} | {len(found) - right - wrong:,} |"
            )
            for case, sku in found if show and label == "Bookhall" else ():
                if case.sku != sku:
                    print(f"  {case.sku or '?'}: {case.title} -> {titles[sku]}")
    # The harder test: a row whose book is absent has only wrong books to be matched to.
    absent = set(random.Random(0).sample(sorted(titles), len(titles) // 2))
    Book.objects.filter(sku__in=absent).delete()
    print("\nWith half of the catalogue removed, rows of removed books that were matched:")
    for label, method in methods().items():
        for name, cases in files.items():
            found = [(case, sku) for case in cases if case.sku in absent and (sku := method(case))]
            print(f"| {name} | {label} | {len(found)} of {sum(c.sku in absent for c in cases):,} |")
            for case, sku in found if show and label == "Bookhall" else ():
                print(f"  {titles[case.sku or '']}: {case.title} -> {titles[sku]}")


def print_speed(home: Path, books: int) -> None:
    from accounts.models import Member
    from shop.catalogue.models import Book
    from social.imports.matching import Matcher
    from social.imports.models import LibraryImport
    from social.imports.services import start_library_import

    write_catalogue(home / "large.csv", books)
    bookhall("import_books", home / "large.csv", expect="added")
    rows = random.Random(0).sample(list(rows_of(home / "large.csv")), min(LIBRARY_ROWS, books))
    library = [(row["title"], row["authors"].split("; ")) for row in rows]

    print(f"\nWith {Book.objects.count():,} books, reading the catalogue: {seconds(Matcher):.1f} s")
    matcher = Matcher()
    ours = seconds(lambda: [matcher.match(*row) for row in library]) / len(library)
    peer = seconds(lambda: [list(Book.objects.filter(title=t)) for t, _ in library[:50]]) / 50
    print(f"A row: {ours * 1000:.2f} ms, {ours / peer:.3f} of one SQL search for its title")
    exported = ([title, ", ".join(names), "read", 4, "Good."] for title, names in library)
    write_csv(
        home / "export.csv", ["Title", "Authors", "Read Status", "Star Rating", "Review"], exported
    )
    member = Member.objects.create(username="reader")
    export = SimpleUploadedFile("export.csv", (home / "export.csv").read_bytes())
    upload = seconds(
        lambda: start_library_import(member, export, audience="everyone", with_reviews=True)
    )
    work = seconds(lambda: LibraryImport.run(member.library_imports.get().pk))
    print(
        f"{len(library):,} rows with reviews: upload {upload:.1f} s, background {work:.1f} s, "
        f"{member.entries.count():,} shelved"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--books", type=int, default=100_000, help="0 leaves speed out")
    parser.add_argument("--show", action="store_true", help="list matches not known to be right")
    options = parser.parse_args()
    with throwaway_site() as home:
        bookhall("import_books", options.folder / "catalogue.csv", expect="added")
        print_accuracy(options.folder, options.show)
        if options.books:
            print_speed(home, options.books)


if __name__ == "__main__":
    main()
