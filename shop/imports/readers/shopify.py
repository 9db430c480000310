"""Shopify's export of products, under its classic headings or its new ones.

A product's cells are on its first row. Each other row with its handle is a variant or a picture.
"""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.tables.reader import Row, Table, plain_heading
from shop.imports.cells import NO, YES
from shop.imports.readers.base import Cells
from shop.imports.readers.products import Options, ShopExport, numbered, read_options

OPTIONS = 3
OF_A_VARIANT = {
    "sku": ["variantsku", "sku"],
    "price": ["variantprice", "price"],
    "compare_at_price": ["variantcompareatprice", "compareatprice"],
    "stock": ["variantinventoryqty", "inventoryquantity"],
    "stock_tracker": ["variantinventorytracker", "inventorytracker"],
    "stock_policy": ["variantinventorypolicy"],
    "weight": ["variantgrams", "weightvalue"],
    "barcode": ["variantbarcode", "variantbarcodes", "barcode", "barcodes"],
    "is_shipped": ["variantrequiresshipping", "requiresshipping"],
    "variant_image": ["variantimage", "variantimageurl"],
    **{f"option_value_{n}": [f"option{n}value"] for n in range(1, OPTIONS + 1)},
}
OF_A_PRODUCT = {
    "handle": ["handle", "urlhandle"],
    "title": ["title"],
    "description": ["bodyhtml", "description"],
    "publisher": ["vendor"],
    "category": ["productcategory"],
    "type": ["type", "producttype"],
    "tags": ["tags"],
    "published": ["published", "publishedononlinestore"],
    "status": ["status"],
    "is_gift_card": ["giftcard"],
    "condition": ["googleshoppingcondition"],
    "cover_url": ["imagesrc", "productimageurl"],
    **{f"option_name_{n}": [f"option{n}name"] for n in range(1, OPTIONS + 1)},
}
NOT_INHERITED = {*OF_A_VARIANT, "isbn", "isbn13", "cover_url"}
ONLY_OPTION = "Default Title"


class ShopifyExport(ShopExport):
    kind = gettext_lazy("a Shopify export")
    columns = OF_A_PRODUCT | OF_A_VARIANT

    @classmethod
    def recognises(cls, table: Table) -> bool:
        fields = set(table.fields_for(cls.columns).values())
        # Its export of inventory has a row for each location, and is read as any table.
        is_inventory = "location" in map(plain_heading, table.labels)
        signs = {"option_value_1", "price", "published", "status"}
        return {"handle", "title"} <= fields and bool(signs & fields) and not is_inventory

    def __init__(self, table: Table, chosen: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(table, chosen)
        self.headings |= {"work": "", "weight": "grams"}
        if "stock" not in self.headings:
            self.notes.append(
                _("It has no stock, as in a shop with several locations. Import a count next.")
            )

    def variants(self) -> Iterator[Row]:
        # A spreadsheet may have sorted a variant ahead of its product.
        products: dict[str, Cells] = {}
        for row in self.table:
            if row.cells.get("title") and _has_options(row.cells):
                products.setdefault(row.cells.get("handle", ""), row.cells)
        # A used copy does not name its binding, but shares its barcode with a variant that does.
        formats: dict[str, str] = {}
        for row in self.table if products else ():
            if (product := products.get(row.cells.get("handle", ""))) and _digits(row.cells):
                read_options(said := Cells(), _options(row.cells, product))
                formats |= {_digits(row.cells): said["format"]} if "format" in said else {}
        for row in self.table:
            own = row.cells
            product = products.get(own["handle"], own) if own.get("handle") else own
            if row.problem:
                yield row
            elif product.get("is_gift_card", "").lower() in YES and _is_variant(own):
                yield Row(row.line, {}, _("It is a gift card, which Bookhall does not sell."))
            elif _is_variant(own):
                yield self._variant(row.line, own, product, formats.get(_digits(own)))

    def _variant(self, line: int, own: Cells, product: Cells, format: str | None) -> Row:
        cells = {name: cell for name, cell in product.items() if name not in NOT_INHERITED}
        cells |= {name: cell for name, cell in own.items() if cell or name in NOT_INHERITED}
        handle, options = cells.get("handle", ""), _options(own, product)
        if own != product:  # A later row's picture is one of the gallery.
            cells["cover_url"] = ""
        cells |= {
            "work": handle,
            "old_url": handle and f"/products/{handle}",
            "cover_url": cells.get("cover_url") or cells.get("variant_image", ""),
            "format": cells.get("format") or format or "",
        }
        # A variant whose product's row is missing says nothing of this.
        if states := {product.get(name, "").lower() for name in ("published", "status")} - {""}:
            is_public = states <= {"active", *YES}
            cells.setdefault("listed", "yes" if is_public else "no")
        if "price" in cells:
            cells |= {"sale_price": "", "sale_from": "", "sale_until": ""}
            if self.is_less(cells["price"], full_price := cells.get("compare_at_price", "")):
                cells |= {"price": full_price, "sale_price": cells["price"]}
        if cells.get("stock_tracker") == "":
            cells["is_untracked"] = "yes"
            cells["is_digital"] = "yes" if cells.get("is_shipped", "").lower() in NO else ""
        spare_sku = " ".join([handle or cells.get("title", ""), *(value for _n, value in options)])
        return self.edition(line, cells, options, [], spare_sku=spare_sku)


def _is_variant(cells: Cells) -> bool:
    return any(map(cells.get, ("title", "sku", "price", "option_value_1", "barcode")))


def _digits(cells: Cells) -> str:
    return "".join(filter(str.isdigit, cells.get("barcode", "")))


def _has_options(cells: Cells) -> bool:
    return cells.get("option_value_1", "") != ONLY_OPTION


def _options(variant: Cells, product: Cells) -> Options:
    names = numbered(product, "option_name", OPTIONS)
    pairs = zip(names, numbered(variant, "option_value", OPTIONS), strict=True)
    return [(name, value) for name, value in pairs if value not in ("", ONLY_OPTION)]
