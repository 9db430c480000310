"""An import's report: what each row changes and what is odd about it, by kind and worst first."""

import re
from typing import Any, NamedTuple

from django.db.models import Count, Min, QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from core.text import fold
from shop.catalogue.edits import Change
from shop.imports.models import BookImport, ImportRemark, Outcome

CHARACTERS_SHOWN = 60
HEADINGS = {"byline": "authors", "is_listed": "listed", "is_signed": "signed"}
# Fields that only imports use. The owner is not shown them.
BOOKKEEPING = {"imported_stock", "exported_stock", "work_key", "has_own_sku"}

# The kinds of change, worst first. A row is listed under its worst.
STOCK_DOWN, PRICE_JUMP, NEW_TITLE, PUBLIC, OFF_SALE, MERGED, EMPTIED, OTHER = KINDS = [
    _("The stock goes down"),
    _("A price changes by a third or more"),
    _("The title is replaced"),
    _("The book becomes public"),
    _("It is taken off sale"),
    _("Its book is merged into another"),
    _("A field is emptied, or tags are removed"),
    _("Other changes"),
]
RANKS = {
    Outcome.NOT_UNDONE: 0,
    Outcome.CHANGED: 1,  # Plus the place in `KINDS`.
    Outcome.SKIPPED: 20,
    Outcome.TO_CHECK: 21,
    Outcome.CELL_LEFT_OUT: 22,
}
HARMLESS = 30
# What differs between two remarks of one kind: quotations, and words with a digit.
PARTICULARS = re.compile(r"""“.*?”|(?<!\w)'.*?'(?!\w)|".*?"|[^\s“]*\d(\S*\w)?""")


def remark(line: int, outcome: Outcome, text: str) -> ImportRemark:
    kind = PARTICULARS.sub("…", text[:400])[:200]
    return ImportRemark(line=line, outcome=outcome, text=text, kind=kind, rank=RANKS[outcome])


def change_remark(line: int, change: Change, *, merged_into: str, note: str) -> ImportRemark | None:
    """Each old value beside the new one. None if the row changes nothing."""
    differences = _differences(change)
    if merged_into:
        differences["book"] = "", merged_into
    if not differences:
        return None
    worst = min(_place(name, old, new, change) for name, (old, new) in differences.items())
    shown = [
        [HEADINGS.get(n, n), shorten(old), shorten(new)] for n, (old, new) in differences.items()
    ]
    for row in shown:
        row[2] += f" ({note})" if note and row[0] == "stock" else ""
    return ImportRemark(
        line=line,
        outcome=Outcome.CHANGED.value,
        text=change.edition.sku if change.edition else change.book.sku,
        kind=str(KINDS[worst]),
        rank=HARMLESS if KINDS[worst] is OTHER else RANKS[Outcome.CHANGED] + worst,
        changes=shown,
    )


def _differences(change: Change) -> dict[str, tuple[Any, Any]]:
    found = {}
    for name, old in change.before.items():
        is_label = name in ("series", "publisher")
        new = "".join(getattr(change, name).values()) if is_label else getattr(change.book, name)
        found[name] = old, new
    for each in change.editions:
        is_own = each.edition is change.edition
        for name in each.before if is_own else each.before.keys() & {"price"}:
            found[name if is_own else "ebook_price"] = each.before[name], each.after[name]
    if change.authors is not None:
        found["byline"] = (
            "; ".join(change.authors_before.values()),
            "; ".join(change.authors.values()),
        )
    if change.added_tags or change.removed_tags:
        found["tags"] = (
            " ".join(f"−{slug}" for slug in change.removed_tags),
            " ".join(f"+{slug}" for slug in change.added_tags),
        )
    return {name: values for name, values in found.items() if name not in BOOKKEEPING}


def _place(name: str, old: Any, new: Any, change: Change) -> int:
    if name == "sale_price" and change.edition:  # As a buyer sees it.
        old, new = (change.edition.price if price is None else price for price in (old, new))
    is_price = name.endswith("price") and None not in (old, new)
    kinds = (
        name == "stock" and new < old,
        is_price and abs(new - old) * 3 >= old and new != old,
        name == "title" and fold(new) != fold(old),
        name == "is_listed" and new,
        name == "is_listed" or (name in ("price", "ebook_price") and new is None),
        name == "book",
        new in (None, "") or (name == "tags" and old),
        True,
    )
    return next(place for place, is_of_kind in enumerate(kinds) if is_of_kind)


def shorten(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else str(value)
    return Truncator(text).chars(CHARACTERS_SHOWN) if len(text) > CHARACTERS_SHOWN else text


class Group(NamedTuple):
    id: int  # That of its first remark.
    outcome: Outcome
    kind: str
    size: int
    remarks: QuerySet[ImportRemark]


def groups_of(job: BookImport) -> list[Group]:
    """Worst first, and then the largest."""
    counted = job.remarks.values_list("outcome", "kind").annotate(
        size=Count("pk"), first=Min("pk"), worst=Min("rank")
    )
    return [
        Group(first, Outcome(outcome), kind, size, job.remarks.filter(outcome=outcome, kind=kind))
        for outcome, kind, size, first, _rank in counted.order_by("worst", "-size", "first")
    ]
