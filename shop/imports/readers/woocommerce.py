"""WooCommerce's export of products. A variation names its parent, which may be on any row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import unescape

from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.errors import Invalid
from core.tables.reader import Row, Table, plain_heading
from core.text import fold
from shop.catalogue.blurbs import blurb_text, read_blurb
from shop.imports.cells import NO, YES
from shop.imports.columns import field_called
from shop.imports.readers.base import Cells
from shop.imports.readers.products import (
    CUSTOM_FIELDS,
    GOODS,
    ShopExport,
    numbered,
    read_options,
)

ATTRIBUTES = 30
HEADINGS = {
    "id": ["id"],
    "product_type": ["type"],
    "parent": ["parent"],
    "sku": ["sku"],
    "barcode": ["gtinupceanorisbn", "gtin"],
    "title": ["name"],
    "published": ["published"],
    "visibility": ["visibilityincatalog", "visibilityincatalogue"],
    "description": ["description"],
    "short_description": ["shortdescription"],
    "price": ["regularprice"],
    "sale_price": ["saleprice"],
    "sale_from": ["datesalepricestarts"],
    "sale_until": ["datesalepriceends"],
    "is_in_stock": ["instock"],
    "stock": ["stock"],
    "weight": ["weight"],
    "categories": ["categories"],
    "tags": ["tags"],
    "publisher": ["brands"],
    "images": ["images"],
    "old_url": ["permalink"],
    **{f"attribute_name_{n}": [f"attribute{n}name"] for n in range(1, ATTRIBUTES + 1)},
    **{f"attribute_visible_{n}": [f"attribute{n}visible"] for n in range(1, ATTRIBUTES + 1)},
    **{f"attribute_value_{n}": [f"attribute{n}value"] for n in range(1, ATTRIBUTES + 1)},
}
SIGNS = {"regularprice", "visibilityincatalog", "visibilityincatalogue", "attribute1name"}
TYPE = re.compile(r"(simple|variable|variation|grouped|external)(, \w+)*")
VISIBILITIES = {"visible", "catalog", "search", "hidden"}
# WordPress's own, and those of its common page builders. "[sic]" is none.
SHORTCODE = re.compile(r"\[/?(\w+_\w+|caption|embed|gallery|audio|video)( [^\][]{0,500})?\]")
EMPHASIS = re.compile(r"</?(b|i|em|strong)>")  # WordPress renders these in a product's name.
NAMES = {"authors", "publisher", "series", "note"}  # Not taken from an attribute that was hidden.
# A variation has these from its own row alone.
OF_A_VARIATION = {"sku", "barcode", "price", "sale_price", "sale_from", "sale_until", "stock"}
OF_THE_PARENT = {"title", "description", "short_description", "old_url", "published", "visibility"}


class WooCommerceExport(ShopExport):
    kind = gettext_lazy("a WooCommerce export")
    columns = HEADINGS

    @classmethod
    def recognises(cls, table: Table) -> bool:
        plain = set(map(plain_heading, table.labels))
        cells = set(table.samples.values())  # Only the headings are ever translated.
        has_its_cells = any(map(TYPE.fullmatch, cells)) and bool(cells & VISIBILITIES)
        is_english = bool(plain & SIGNS) and ("name" in plain or has_its_cells)
        if has_its_cells and not is_english:
            text = _(
                "%s is a WooCommerce export whose headings are not in English. "
                "In your WordPress profile, set the language to English, and export again."
            )
            raise Invalid(text % table.name)
        return is_english

    def __init__(self, table: Table, chosen: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(table, chosen)
        self.headings["work"] = ""
        if self.headings.keys() >= {"description", "short_description"}:
            self.notes.append(_("A short description is kept only where there is no long one."))

    def variants(self) -> Iterator[Row]:
        parents: dict[str, Cells] = {}
        with_variations, self._slugs = set(), Counter[str]()
        self._books: dict[str, Cells] = {}  # What each parent says, once a variation has needed it.
        for row in self.table:
            if "variable" in _types(row.cells):
                parents |= dict.fromkeys(_names(row.cells), row.cells)
            elif "variation" in _types(row.cells):
                with_variations.add(row.cells.get("parent"))
        for row in self.table:
            own, types = row.cells, _types(row.cells)
            if row.problem:
                yield row
            elif types & {"grouped", "external"}:
                yield Row(row.line, {}, _("It only links to other products or to another site."))
            elif "variation" in types:
                yield self._variation(row.line, own, parents.get(own.get("parent", "")))
            elif with_variations.isdisjoint(_names(own)):
                yield self._row(row.line, own, self._product(own), [])

    def _variation(self, line: int, own: Cells, parent: Cells | None) -> Row:
        if parent is None:
            return Row(line, {}, _("It is a variation of a product that is not in the file."))
        if own.get("published", "1").lower() not in YES and _is_public(parent):
            off_sale = {"sku": own.get("sku") or _spare_sku(own), "price": ""}
            return Row(line, off_sale | {"if_new": _("It is a variation that is switched off.")})
        work = f"woocommerce {_spare_sku(parent)}"
        if is_first := work not in self._books:
            self._books[work] = self._product(parent) | {"work": work}
        book = self._books[work]
        cells = {name: cell for name, cell in book.items() if name not in OF_A_VARIATION}
        cells |= {
            name: cell
            for name, cell in own.items()
            if name in OF_A_VARIATION or (cell and name not in OF_THE_PARENT | {"tags"})
        }
        cells["cover_url"] = (is_first and book["cover_url"]) or _picture(own)
        if is_first:
            cells["barcode"] = own.get("barcode") or book.get("barcode", "")
        else:  # These would be the first one's.
            cells |= {"isbn": "", "isbn13": ""}
        if text := own.get("description"):
            cells["note"] = blurb_text(read_blurb(_html(text)))[:200]
        notes = []
        if cells.get("stock") == "parent":
            cells["stock"] = book.pop("stock", "0")
            notes.append(_("Its product has one stock for all variations. The first has it here."))
        return self._row(line, own, cells, notes, is_variation=True)

    def _product(self, own: Cells) -> Cells:
        """What a product says of its book."""
        names = {name: EMPHASIS.sub("", own.get(name, "")) for name in ("title", "publisher")}
        cells = own | {name: unescape(text) for name, text in names.items()}
        for name, values in _attributes(own):
            field, is_hidden = field_called(name), name in _hidden(own)
            # Several values are the choice among its variations, unless they are people.
            if (len(values) == 1 or field == "authors") and not (is_hidden and field in NAMES):
                rest = read_options(cells, [(name, "; ".join(values))])
                if rest and field in CUSTOM_FIELDS and not is_hidden:
                    cells["note"] = rest[0][:200]
        paths = _values(own.get("categories", ""))
        categories = [name.strip() for path in paths for name in path.split(" > ")]
        tags = [*categories, *_values(own.get("tags", ""))]
        tags = [tag for tag in tags if tag not in ("Books", "Uncategorized", "Uncategorised")]
        self._slugs[slug := _slug(cells["title"])] += 1
        slug += f"-{self._slugs[slug]}" if self._slugs[slug] > 1 else ""
        if own.keys() & {"published", "visibility"}:
            cells.setdefault("listed", "yes" if _is_public(own) else "no")
        is_goods = paths and all(map(GOODS.search, paths))
        return cells | {
            "description": _html(own.get("description") or own.get("short_description", "")),
            "tags": "".join(f"{tag};" for tag in tags),
            "type": paths[0] if is_goods else "",
            "cover_url": _picture(own),
            "old_url": own.get("old_url") or (cells["title"] and f"/product/{slug}/"),
        }

    def _row(
        self, line: int, own: Cells, cells: Cells, notes: list[str], *, is_variation: bool = False
    ) -> Row:
        options = [(name, values[0]) for name, values in _attributes(own) if is_variation]
        unused = [name for name, values in _attributes(own) if not _is_kept(name, values, own)]
        if unused and not is_variation:
            notes.append(_("Its attributes “%s” are not kept.") % ", ".join(unused)[:200])
        if _types(own) >= {"downloadable", "virtual"}:
            cells["is_digital"] = "yes"
        if own.get("is_in_stock", "").lower() in NO and not cells.get("stock", "").startswith("-"):
            if cells.get("stock", "").strip("0"):
                notes.append(_("It is marked as out of stock, so its stock is taken as 0."))
            cells["stock"] = "0"
        elif not cells.get("stock") and own.keys() & {"stock", "is_in_stock"}:
            cells["is_untracked"] = "yes"
        return self.edition(line, cells, options, notes, spare_sku=_spare_sku(own))


def _types(cells: Cells) -> set[str]:
    return set(cells.get("product_type", "").lower().replace(",", " ").split())


def _is_public(product: Cells) -> bool:
    is_published = product.get("published", "1").lower() in YES
    return is_published and product.get("visibility", "").lower() != "hidden"


def _id(cells: Cells) -> str:
    return cells.get("id", "").removesuffix(".0")


def _names(cells: Cells) -> list[str]:
    """By which a variation may name this product."""
    return [f"id:{_id(cells)}", *filter(None, [cells.get("sku")])]


def _is_kept(name: str, values: list[str], product: Cells) -> bool:
    if field_called(name) in NAMES and name in _hidden(product):
        return False
    read_options(cells := Cells(), [(name, values[0])])
    return bool(cells) or field_called(name) in CUSTOM_FIELDS


def _spare_sku(cells: Cells) -> str:
    return f"wc-{_id(cells)}" if cells.get("id") else cells.get("sku") or cells.get("title", "")


def _values(cell: str) -> list[str]:
    """Commas part them, and a comma within one has a backslash before it."""
    values = (value.replace("\\,", ",").strip() for value in re.split(r"(?<!\\),", cell))
    return [unescape(value) if ";" in value else value for value in values if value]


def _picture(cells: Cells) -> str:
    return cells.get("images", "").partition(", ")[0]


def _attributes(cells: Cells) -> list[tuple[str, list[str]]]:
    count = sum(name.startswith("attribute_name") for name in cells)
    names, values = (numbered(cells, f"attribute_{part}", count) for part in ("name", "value"))
    return [(name, each) for name, each in zip(names, map(_values, values), strict=True) if each]


def _hidden(cells: Cells) -> list[str]:
    """The attributes that buyers did not see."""
    names, shown = (
        numbered(cells, f"attribute_{part}", ATTRIBUTES) for part in ("name", "visible")
    )
    return [name for name, flag in zip(names, shown, strict=True) if flag == "0"]


def _html(text: str) -> str:
    """The export writes a line break as \\n, and WordPress makes paragraphs of those."""
    text = SHORTCODE.sub("", text)
    text = re.sub(r"\\(\\)?n", lambda found: "\\n" if found[1] else "\n", text).replace("\r", "")
    text = re.sub(r"(?<![>\n])\n(?![<\n])", "<br>", re.sub(r"\n\s*\n", "<p>", text))
    return f"<p>{text}" if text else ""


def _slug(title: str) -> str:
    """As WordPress makes it. The export has no addresses, so one that was edited is not known."""
    text = fold(re.sub(r"[./–—]", "-", title))
    return slugify(text, allow_unicode=True)
