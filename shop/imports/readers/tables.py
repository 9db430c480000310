"""Any table: which of its columns feeds which field."""

from collections.abc import Iterator, Sequence
from itertools import islice

from django.utils.translation import gettext as _

from core.tables.reader import Columns, Row, Table, plain_heading
from core.text import digest
from shop.imports.columns import COLUMNS, COUNTS
from shop.imports.models import ColumnChoice
from shop.imports.readers.base import Catalogue

FLAGS = {"", "1", "0", "-1", "true", "false", "yes", "no"}
# Headings that mean something only in one program's export, by a heading that gives it away.
DIALECTS: dict[str, Columns] = {
    "authorsort": {"description": ["comments"]},  # Calibre
    "primaryauthor": {"year": ["date"], "description": []},  # LibraryThing
}


class PlainTable(Catalogue):
    table: Table
    columns: Columns = COLUMNS

    def __init__(self, table: Table, chosen: Sequence[Sequence[str]] = ()) -> None:
        self.table, self.name, self.line_count = table, table.name, table.line_count
        self.notes = []
        self.header_digest = digest("\n".join(sorted(table.labels)))
        earlier = ColumnChoice.objects.filter(header_digest=self.header_digest).first()
        if earlier:
            self.notes.append(_("Its columns are read as in the last file with these headings."))
        self.chosen = [*(earlier.columns if earlier else []), *chosen]
        table.read_as([*self.guess_fields().items(), *self.chosen])
        self.headings = dict(table.headings)

    def guess_fields(self) -> dict[str, str]:
        columns, plain = dict(COLUMNS), set(map(plain_heading, self.table.labels))
        for sign in plain.intersection(DIALECTS):
            columns |= DIALECTS[sign]  # type: ignore[arg-type]
        fields = self.table.fields_for(columns)
        # Some shops export a column "Published" that says whether, not when.
        if plain_heading(heading := self.table.headings.get("year", "")) == "published":
            cells = {row.cells.get("year", "").lower() for row in islice(self.table, 1000)}
            if cells <= FLAGS:
                fields[heading] = "" if "listed" in fields.values() else "listed"
        return fields

    def __iter__(self) -> Iterator[Row]:
        return iter(self.table)

    @property
    def may_be_a_delivery(self) -> bool:
        return plain_heading(self.headings.get("stock", "stock")) not in COUNTS
