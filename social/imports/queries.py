"""The titles in members' libraries that the shop lacks. They are counts, and name no member."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Min, Q, QuerySet

from core.batches import batched
from social.imports.models import WAITING, LibraryRow, RowState
from social.shelves.models import Status
from social.shelves.queries import BY_CONFIRMED_MEMBER


class WantedRow(NamedTuple):
    title: str
    authors: str
    isbn: str
    members: int
    want_to_read: int
    undecided: int  # Members who have yet to say whether a similar book in the shop is it.


def rank_wanted_titles(*conditions: Q) -> QuerySet[LibraryRow, Any]:
    return (
        LibraryRow.objects.filter(BY_CONFIRMED_MEMBER, *conditions, state__in=WAITING)
        .values("work")
        .annotate(
            members=Count("member", distinct=True),
            wanting=Count("member", distinct=True, filter=Q(status=Status.WANTED)),
            undecided=Count("member", distinct=True, filter=Q(state=RowState.UNDECIDED)),
            example=Min("pk"),
        )
        # Ties go by digest: in the order of upload, one member's library would stand together.
        .order_by("-members", "-wanting", "work")
    )


def wanted_rows(ranked: Iterable[dict[str, Any]]) -> Iterator[WantedRow]:
    for batch in batched(ranked, 500):
        examples = LibraryRow.objects.only("title", "authors", "isbns")
        rows = examples.in_bulk([counts["example"] for counts in batch])
        for counts in batch:
            if row := rows.get(counts["example"]):
                names = row.title, "; ".join(row.authors[:3]), "".join(row.isbns[:1])
                yield WantedRow(*names, counts["members"], counts["wanting"], counts["undecided"])
