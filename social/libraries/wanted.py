"""The titles in members' libraries that the shop lacks. Counts only: no member leaves here."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Min, Q, QuerySet

from core.batches import batched
from social.libraries.models import WAITING, LibraryRow, State
from social.shelves.models import Status
from social.shelves.visibility import COUNTS


class Wanted(NamedTuple):
    title: str
    authors: str
    isbn: str
    members: int
    want_to_read: int
    undecided: int  # Members who have yet to say whether a similar book in the shop is it.


def ranking() -> QuerySet[LibraryRow, Any]:
    return (
        LibraryRow.objects.filter(COUNTS, state__in=WAITING)
        .values("work")
        .annotate(
            members=Count("member", distinct=True),
            wanting=Count("member", distinct=True, filter=Q(status=Status.WANTED)),
            undecided=Count("member", distinct=True, filter=Q(state=State.DOUBTFUL)),
            example=Min("pk"),
        )
        # Ties go by digest: in the order of upload, one member's library would stand together.
        .order_by("-members", "-wanting", "work")
    )


def described(ranked: Iterable[dict[str, Any]]) -> Iterator[Wanted]:
    for batch in batched(ranked, 500):
        examples = LibraryRow.objects.only("title", "authors", "isbns")
        rows = examples.in_bulk([counts["example"] for counts in batch])
        for counts in batch:
            if row := rows.get(counts["example"]):
                names = row.title, "; ".join(row.authors[:3]), "".join(row.isbns[:1])
                yield Wanted(*names, counts["members"], counts["wanting"], counts["undecided"])
