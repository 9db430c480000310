"""What the exports of other shops have in common: products, whose variants become editions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from django.utils.text import slugify
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Row
from core.text import digest
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Edition, EditionFormat
from shop.imports.cells import read_condition, read_format, read_price
from shop.imports.columns import COLUMNS, PRICES, field_called
from shop.imports.readers.base import Cells, Spool, unambiguous
from shop.imports.readers.tables import PlainTable
from shop.storefront.queries import shop_details

Options = Sequence[tuple[str, str]]  # A variant's or product's attributes: name and value.

# The fields that a shop has no column for, and so keeps in a metafield or an attribute.
CUSTOM_FIELDS = {
    *("authors", "isbn", "isbn13", "year", "language", "series", "series_position", "publisher"),
    *("format", "condition", "note", "signed", "pages", "release_date"),
}
CUSTOM_HEADING = re.compile(
    r"(?i)(?:(?P<label>.*?) ?\()?(?:product\.metafields\.[^.]+\.|(?:variant )?metafield: ?[^.]+\."
    r"|meta: ?)(?P<key>[\w-]+)"
)
# Only these are emptied by an empty cell. The others may have been filled in here since.
MAY_BE_EMPTY = {"price", "sale_price", "sale_from", "sale_until"}
OF_AN_EDITION = re.compile(
    r"(?i)format|condition|grade|quality|binding|cover|edition|type|book|title"
)
USED = r"\b(used|second.?hand|pre.?(owned|loved))\b"
GOODS = re.compile(
    r"(?i)\b(merch|merchandise|accessor(y|ies)|apparel|bags?|bookmarks?|cards?|clothing|games?|"
    r"gifts?|jewell?e?ry|mugs?|notebooks?|posters?|puzzles?|shirts?|stationery|totes?|toys?)\b"
)
NOT_AN_EBOOK = re.compile(
    r"(?i)\b(audio\w*|donations?|events?|memberships?|mp3|subscriptions?|tickets?|vouchers?)\b"
)


class ShopExport(PlainTable):
    """A subclass names its `columns`, and makes a row of each variant with `edition`."""

    def guess_fields(self) -> dict[str, str]:
        """Custom columns come last, so that one for the publisher overrules the vendor."""
        own = self.table.fields_for(self.columns)
        fields = {label: field for label, field in own.items() if not CUSTOM_HEADING.match(label)}
        for label in [label for label in self.table.labels if label not in fields]:
            found = CUSTOM_HEADING.match(label)
            names = [found["label"] or "", found["key"]] if found else [label]
            free = CUSTOM_FIELDS if found else CUSTOM_FIELDS | (COLUMNS.keys() - fields.values())
            if field := next((f for f in map(field_called, names) if f in free), ""):
                fields[label] = field
        return fields

    def variants(self) -> Iterator[Row]:
        raise NotImplementedError

    @cached_property
    def _rows(self) -> Spool:
        self._skus: set[str] = set()
        self._stored = set(Edition.objects.values_list("sku", flat=True))
        self.currency = shop_details().currency
        rows = Spool(self.variants())
        del self._skus, self._stored
        return rows

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @property
    def may_be_a_delivery(self) -> bool:
        """Only with a column that somebody has added."""
        return field_called(self.headings.get("stock", "")) == "stock" and super().may_be_a_delivery

    def edition(
        self, line: int, cells: Cells, options: Options, notes: list[str], *, spare_sku: str
    ) -> Row:
        """`cells` are the product's and the variant's together."""
        for name in [name for name, cell in cells.items() if cell.startswith("gid://")]:
            notes.append(
                _("Its %s cell only refers to an entry in Shopify, and is left out.") % name
            )
            del cells[name]
        rest = read_options(cells, options)
        if not cells.get("condition") and re.search(rf"(?i){USED}", cells.get("type", "")):
            cells["condition"] = "used"
        _read_barcode(cells, notes)
        if not cells.get("format") and (format := _implied_format(cells, options)):
            cells["format"] = format
        if cells.get("format") == EditionFormat.EBOOK:
            notes.append(_("It is an e-book, and is for sale once you upload its file."))
            cells.pop("stock", None)
        else:
            _read_stock(cells, notes)
        if rest and not cells.get("note"):
            cells["note"] = " / ".join(rest)[:200]
        cells["sku"] = self._unique_sku(cells.get("sku", ""), spare_sku, notes)
        for name in ("weight", *PRICES):
            cells |= {name: unambiguous(cells[name])} if name in cells else {}
        if re.fullmatch(r"[0.,]+", cells.get("price", "")):
            cells["price"] = ""
            notes.append(_("Its price is 0, so it is not for sale until you give it one."))
        if re.fullmatch(r"[0.,]+", cells.get("weight", "")):
            del cells["weight"]
        kept = {
            n: cell for n, cell in cells.items() if n in COLUMNS and (cell or n in MAY_BE_EMPTY)
        }
        return Row(line, kept, notes=notes)

    def is_less(self, one: str, other: str) -> bool:
        try:
            low, high = (read_price(unambiguous(cell), self.currency) for cell in (one, other))
        except Invalid:
            return False
        return low < high

    def _unique_sku(self, written: str, spare: str, notes: list[str]) -> str:
        sku = re.sub(r"[/\\]", "-", written.removeprefix("'"))
        spare = slugify(spare, allow_unicode=True)
        spare = spare if len(spare) <= 64 else f"{spare[:55]}-{digest(spare)[:8]}"
        # The row that had this SKU first may have been in an earlier file.
        if not sku or sku in self._skus or {sku, spare} <= self._stored:
            sku = spare
        if written and sku != written.removeprefix("'"):
            text = _("Its SKU “%(old)s” is another row's or has a slash, so here it is “%(new)s”.")
            notes.append(text % {"old": written, "new": sku})
        self._skus.add(sku)
        return sku


def read_options(cells: Cells, options: Options) -> list[str]:
    """Fills in what they say of the edition. Returns the values that say something else."""
    rest = []
    for name, value in options:
        field = field_called(name)
        if field in CUSTOM_FIELDS - {"format", "condition", "signed"} or (
            field == "signed" and value.lower() in ("yes", "no")
        ):
            cells[field] = value
        elif not _read_kind(cells, name, value):
            # A condition that is not known must not be sold as new.
            if field == "condition" and not re.match(r"(?i)new\b|unused", value):
                cells["condition"] = "used"
            rest.append(value)
    return rest


def _read_kind(cells: Cells, name: str, value: str) -> bool:
    """From "Hardback", "Used - Very Good" or "Signed paperback". False if there is more in it."""
    text, is_read = value.lower(), True
    if signed := re.search(r"\b(un|not )?signed\b( copy| edition)?", text):
        cells["signed"], text = "no" if signed[1] else "yes", text.replace(signed[0], ",")
    if binding := re.search(r"\b(hard|paper|soft) ?(back|cover)\b|\be-?book\b", text):
        with suppress(Invalid):
            cells["format"], text = read_format(binding[0]), text.replace(binding[0], ",")
    if used := re.search(USED, text):
        cells["condition"] = "used"
    if not (binding or used or OF_AN_EDITION.search(name)):  # A pen's "Nib" may be "Fine" too.
        return not text.strip(", ")
    for part in filter(None, map(str.strip, re.split(r"[,/()|:]| [-–] ", text))):
        is_read &= _read_word(cells, part.strip("-– "))
    return is_read


def _read_word(cells: Cells, word: str) -> bool:
    for field, read in (("format", read_format), ("condition", read_condition)):
        with suppress(Invalid):
            cells[field] = read(word)
            return True
    return not word


def _read_barcode(cells: Cells, notes: list[str]) -> None:
    """A barcode need not be an ISBN, and Shopify lists several as "ean:978…; upc:036…"."""
    barcodes = cells.get("barcode", "").removeprefix("'")
    for code in barcodes.split(";"):
        with suppress(Invalid):
            cells["isbn13"] = read_isbn(code.rpartition(":")[2].strip(), restore_zeros=False)
            return
    if re.search(r"^97[89]|[eE]\+", barcodes):
        cells.setdefault("isbn13", barcodes)  # It is damaged, which is reported.
    elif barcodes:
        notes.append(_("Its barcode “%s” is no ISBN, and is not kept.") % barcodes[:40])
    elif not cells.get("isbn") and re.fullmatch(r"'?97[89]\d{10}", cells.get("sku", "")):
        with suppress(Invalid):
            cells["isbn13"] = read_isbn(cells["sku"])


def _implied_format(cells: Cells, options: Options) -> str:
    """A product counts as a book unless something says that it is not."""
    if cells.get("is_digital"):
        said = " ".join([cells.get("type", ""), cells.get("title", ""), *(v for _n, v in options)])
        return (EditionFormat.OTHER if NOT_AN_EBOOK.search(said) else EditionFormat.EBOOK).value
    with suppress(Invalid):
        if (format := read_format(cells.get("type", ""))) != EditionFormat.PRINT:
            return format
    if any(cells.get(name) for name in ("isbn", "isbn13", "authors", "pages")):
        return ""
    if re.search(r"(?i)\bbooks\b", cells.get("type", "")):
        return ""
    category = cells.get("category", "")
    is_goods = (
        GOODS.search(cells.get("type", ""))
        or (
            category not in ("", "Media", "Uncategorized") and not re.search(r"\bBooks\b", category)
        )
        or any(name.lower() in ("size", "color", "colour") for name, _value in options)
    )
    return EditionFormat.OTHER.value if is_goods else ""


def _read_stock(cells: Cells, notes: list[str]) -> None:
    if re.fullmatch(r"-\d+(\.0+)?", stock := cells.get("stock", "")):
        cells["stock"] = "0"
        notes.append(_("Its stock is %s, and is taken as 0. Buyers may be waiting.") % stock[:20])
    elif cells.get("stock_policy", "").lower() == "continue" and not stock.strip("0"):
        notes.append(_("It was sold while out of stock. Here it needs stock, or a release date."))
    elif cells.get("is_untracked"):
        if not stock.strip("0"):
            cells.pop("stock", None)
        notes.append(_("Its stock was not tracked. It sells here only while it has one: count it."))


def numbered(cells: Cells, name: str, count: int) -> Sequence[str]:
    return [cells.get(f"{name}_{number}", "") for number in range(1, count + 1)]
