"""Where chapters start within one page."""

import re
from collections import Counter
from itertools import islice

from shop.epub.archive import Address
from shop.epub.contents import Entry
from shop.epub.pages import Page
from shop.epub.trees import HEADINGS, is_blank, kinds_of, label_of
from shop.epub.xhtml import Element

# In letters. An entry this long is divided at the entries under it.
LONG = 60_000
CHAPTER = re.compile(r"(?i)(chap|kapitel|cap[ií]t|глава|第.{1,6}[章話回]|제\s*\d+\s*[장화])")
PART = re.compile(r"(?i)(part|book|volume|teil|livre|libro)\b|第.{1,6}[部巻卷]|제\s*\d+\s*부")


def at_entries(page: Page, entries: list[Entry], whole_book: Entry | None) -> dict[Element, Entry]:
    """The entries that begin chapters, in the page's order; the others are their sections."""
    if not entries:
        return {}
    found = {entry: page.anchors.get(entry.address.fragment) for entry in entries}
    targets = {entries[0]: page.body} | {e: at for e, at in found.items() if at is not None}
    offsets, length = _offsets(page.body, set(targets.values()))
    ordered = sorted(
        (e for e in targets if targets[e] in offsets), key=lambda e: offsets[targets[e]]
    )
    lengths: Counter[Entry] = Counter()
    ends = [offsets[targets[entry]][0] for entry in ordered[1:]] + [length]
    for entry, end in zip(ordered, ends, strict=False):
        holder: Entry | None = entry
        while holder:
            lengths[holder] += end - offsets[targets[entry]][0]
            holder = holder.parent
    starts: dict[Element, Entry] = {}
    for entry in ordered:
        parent = entry.parent
        if (
            parent is None
            or parent not in targets
            or parent is whole_book
            or lengths[parent] > LONG
            or PART.match(parent.title)
            or CHAPTER.match(entry.title)
            or "chapter" in kinds_of(targets[entry])
        ):
            start = _outermost(targets[entry], page.body)
            if start not in starts or starts[start] is parent:
                starts[start] = entry
    return starts


def _offsets(body: Element, wanted: set[Element]) -> tuple[dict[Element, tuple[int, int]], int]:
    """About how much text comes before each, and how many elements; and the whole length."""
    offsets, length = {}, 0
    for index, element in enumerate(body.iter()):
        if element in wanted:
            offsets[element] = length, index
        length += len(element.text or "") + len(element.tail or "")
    return offsets, length


def at_headings(page: Page) -> dict[Element, Entry]:
    """At the highest level that recurs."""
    for tag in HEADINGS[:3]:
        if len(headings := list(page.body.iter(tag))) > 1:
            return {
                _outermost(heading, page.body): Entry(
                    label_of(heading), Address(page.path, heading.get("id") or str(number)), None
                )
                for number, heading in enumerate(headings, start=1)
            }
    return {}


def _outermost(target: Element, body: Element) -> Element:
    """The heading that holds the target, and whatever that is the first thing in."""
    target = next(target.iterancestors(*HEADINGS), target)
    while target is not body and (parent := target.getparent()) is not None:
        before = list(islice(target.itersiblings(preceding=True), 10))
        loose = "".join(filter(None, [parent.text, *(sibling.tail for sibling in before)]))
        if len(before) == 10 or loose.strip() or not all(map(is_blank, before)):
            break
        target = parent
    return target
