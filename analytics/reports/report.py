"""What a report is made of. One template draws them all, and any table can be exported."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from analytics.reports import cells
from analytics.reports.cells import Value

Chart = dict[str, Any]
Row = Sequence[Value]

TOP = 15
# No advice is given on fewer visits than this.
MIN_VISITS = 20


@dataclass(frozen=True)
class Figure:
    """A headline number, beside that of the period before."""

    label: str
    now: Value
    before: Value
    change: Value

    @classmethod
    def count(cls, label: str, now: int, before: int) -> "Figure":
        return cls(label, now, before, cells.change(now, before))

    @classmethod
    def share(cls, label: str, now: tuple[int, int], before: tuple[int, int]) -> "Figure":
        """A share changes by percentage points."""
        change = cells.Formatted("–", None)
        if now[1] and before[1]:
            growth = now[0] / now[1] - before[0] / before[1]
            points = _("%s points") % f"{100 * growth:+.1f}".replace("-", "−")
            change = cells.Formatted(points, cells.change(1 + growth, 1).value)
        return cls(label, cells.share(*now), cells.share(*before), change)

    def texts(self) -> dict[str, str]:
        return {name: cells.as_text(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Table:
    name: str  # In `?export=`, and in the file's name.
    title: str
    header: Sequence[str]
    # Called for the page, which takes the first `limit`, or for the export, which takes all.
    rows: Callable[[], Iterable[Row]]
    limit: int | None = None
    chart: Chart | None = None
    note: str = ""
    empty: str = ""
    text_columns: int = 1
    is_half: bool = False  # Half the page's width.
    is_folded: bool = False  # Only its chart shows until the reader opens it.

    @property
    def chart_id(self) -> str:
        return f"chart-{self.name}"

    def rendered(self) -> dict[str, Any]:
        rows = list(islice(self.rows(), self.limit and self.limit + 1))
        return {
            "rows": [[cells.as_html(value) for value in row] for row in rows[: self.limit]],
            "has_more": self.limit is not None and len(rows) > self.limit,
        }


@dataclass(frozen=True)
class Report:
    tables: Sequence[Table]
    figures: Sequence[Figure] = ()
    # What the figures suggest changing.
    advice: Sequence[str] = ()
    context: dict[str, Any] = field(default_factory=dict)

    def exportable(self) -> dict[str, Table]:
        header = [_("Figure"), _("This period"), _("Period before"), _("Change")]
        rows = [list(vars(figure).values()) for figure in self.figures]
        totals = [Table("totals", "", header, lambda: rows)] if rows else []
        return {table.name: table for table in [*totals, *self.tables]}
