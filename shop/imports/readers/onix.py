"""A publisher's feed in ONIX 2.1, 3.0 or 3.1, with reference names or short tags.

It is read one product at a time. No DTD or entity is fetched, and none is expanded.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import unescape
from html.entities import html5
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from lxml import etree

from core.batches import batched
from core.errors import Invalid
from core.tables.delimited import SourceFile
from core.tables.reader import Row
from shop.catalogue.models import Edition
from shop.imports.columns import COLUMNS
from shop.imports.readers import onix_codes
from shop.imports.readers.base import Catalogue, Spool
from shop.imports.readers.onix_products import Composite, ProductReader
from shop.storefront.queries import shop_details

MAX_BYTES = 4000 * 2**20
MAX_RECORDS = 1_000_000
RECORDS = ["{*}Header", "{*}header", "{*}Product", "{*}product"]
# Elements that may hold XHTML, and composites that are large and never needed.
TEXTS = {"text", "annotation", "maindescription"}
SKIPPED = {"biographicalnote", "b044", "citedcontent", "contentdetail", "salesrights", "supplier"}


def is_xml(start: bytes) -> bool:
    text = start.replace(b"\x00", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    return bool(re.match(rb"<(\?xml|!--|!DOCTYPE ONIX|(\w+:)?ONIX)", text))


class OnixFeed(Catalogue):
    kind = gettext_lazy("an ONIX feed")
    is_feed = True

    def __init__(self, file: SourceFile, encoding: str | None) -> None:
        file.check_size(MAX_BYTES)
        self.name, self.notes = file.name, []
        self.headings = dict.fromkeys(COLUMNS.keys() - {"sku", "stock", "export_mark"}, "")
        self._works, self._records = Works(), Counter[str]()
        self._rows = Spool(self._read(file, encoding))
        self.line_count = self._rows.count
        self._labels = self._works.labels(self._records)
        self._repeated = {isbn: count for isbn, count in self._records.items() if count > 1}
        del self._works, self._records

    def __iter__(self) -> Iterator[Row]:
        """Of several records for one ISBN, each updates those before it."""
        left, earlier = dict(self._repeated), dict[str, dict[str, str]]()
        for row in self._rows:
            if (isbn := row.cells.get("isbn", "")) in left:
                if "withdrawn" not in row.cells:
                    before = earlier.pop(isbn, {})
                    row.cells.update(({} if "withdrawn" in before else before) | row.cells)
                left[isbn] -= 1
                if left[isbn]:
                    earlier[isbn] = row.cells
                    continue
            if isbn in self._labels:
                row.cells["work"] = self._labels[isbn]
            yield row

    def _read(self, file: SourceFile, encoding: str | None) -> Iterator[Row]:
        reader, number = ProductReader(shop_details(), timezone.localdate()), 0
        for name, element in self._elements(file, encoding):
            number += name == "product"
            if number > MAX_RECORDS:
                message = _("%(file)s has more than %(limit)s records. Split it into parts.")
                raise Invalid(message % {"file": self.name, "limit": f"{MAX_RECORDS:,}"})
            try:
                if name == "header":
                    reader.header = _composite(element)
                    continue
                cells, notes, related = reader.read(_composite(element))
            except Invalid as problem:
                yield Row(number, {}, str(problem))
                continue
            self._records[cells["isbn"]] += 1
            self._works.join(cells["isbn"], related)
            yield Row(number, cells, notes=notes)

    def _elements(self, file: SourceFile, encoding: str | None) -> Iterator[tuple[str, Any]]:
        try:
            with file.open() as stream:
                stream.read(len(file.start) - len(file.start.lstrip()))
                parser = etree.iterparse(
                    stream,
                    tag=RECORDS,
                    encoding=encoding or None,
                    resolve_entities=False,
                    load_dtd=False,
                    no_network=True,
                    remove_comments=True,
                    remove_pis=True,
                )
                for _event, element in parser:
                    self._check_root(root := element.getparent())
                    yield _name(element.tag), element
                    element.clear()
                    while element.getprevious() is not None:
                        del root[0]
                self._check_root(parser.root)
        except (etree.XMLSyntaxError, LookupError) as error:
            message = _("%(file)s is damaged or cut off, so none of it was imported: %(reason)s")
            reason = getattr(error, "msg", error)
            raise Invalid(message % {"file": self.name, "reason": reason}) from error

    def _check_root(self, root: Any) -> None:
        if root is None or _name(root.tag) != "onixmessage":
            message = _("%(file)s is XML, but not an ONIX message. Save it as CSV or xlsx.")
            raise Invalid(message % {"file": self.name})


@lru_cache(maxsize=4096)
def _name(tag: str) -> str:
    name = tag.rpartition("}")[2].lower()
    return onix_codes.NAMES.get(name, name)


def _composite(element: Any) -> Composite:
    found = Composite()
    for child in element:
        if not isinstance(tag := child.tag, str) or (name := _name(tag)) in SKIPPED:
            continue
        if not len(child):
            value: str | Composite = (child.text or "").strip()
        elif name in TEXTS or not isinstance(child[0].tag, str):
            value = _markup(child) if name in TEXTS else _with_entities(child)
        else:
            value = _composite(child)
        if name in found:
            found[name].append(value)
        else:
            found[name] = [value]
    return found


def _markup(element: Any) -> str:
    if all(not isinstance(child.tag, str) for child in element):
        return _with_entities(element)
    xhtml = etree.tostring(element, encoding="unicode", with_tail=False)
    inner = xhtml[xhtml.index(">") + 1 : xhtml.rindex("<")]
    return "<div>" + re.sub(r"(</?)\w+:", r"\1", inner) + "</div>"


def _with_entities(element: Any) -> str:
    """ONIX 2.1 has the named characters of HTML in its DTD. Any other entity is refused."""
    parts = [element.text or ""]
    for child in element:
        text = child.text or ""
        if not isinstance(child.tag, str) and text[1:] not in html5:
            raise Invalid(_("It uses the entity “%s”, which is not read.") % text[:40])
        parts += [unescape(text), child.tail or ""]
    return "".join(parts).strip()


class Works:
    """Which products are editions of one work. A record may name an edition that comes later."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def join(self, isbn: str, related: list[str]) -> None:
        for other in related:
            roots = sorted({self._root(isbn), self._root(other)}, key=_work_ids_first)
            self._parents[roots[-1]] = roots[0]

    def _root(self, name: str) -> str:
        while (parent := self._parents.setdefault(name, name)) != name:
            self._parents[name], name = self._parents[parent], parent
        return name

    def labels(self, isbns: Iterable[str]) -> dict[str, str]:
        """The `work` cell for each ISBN: the SKU of the book if the shop has it, or else an id."""
        roots, stored = {name: self._root(name) for name in list(self._parents)}, {}
        for batch in batched({*isbns, *filter(str.isdecimal, roots)}, 900):
            found = Edition.objects.filter(isbn__in=batch).order_by("-pk")
            for isbn, sku in found.values_list("isbn", "book__sku"):
                stored[roots.setdefault(isbn, isbn)] = sku
        return {name: stored.get(root) or f"onix {root}" for name, root in roots.items()}


def _work_ids_first(name: str) -> tuple[bool, str]:
    return name.isdecimal(), name
