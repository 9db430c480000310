"""Finds where chapters begin and end. An EPUB's files and its contents need not agree on that."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from django.utils.translation import gettext as _

from core.batches import grouped
from shop.chapters.titles import is_matter_title
from shop.epub import limits
from shop.epub.package import Location, TocEntry
from shop.epub.pages import Page
from shop.epub.xhtml import (
    HEADINGS,
    Element,
    count_letters,
    is_blank,
    label_of,
    opening_elements,
    semantic_types,
    split_off,
    text_of,
)

# Shorter text before a file's first contents entry, such as an epigraph, belongs to that entry.
MAX_PREAMBLE_LETTERS = 2_000

# A longer entry is split at the entries under it.
LONG_ENTRY_LETTERS = 60_000
CHAPTER_TITLE = re.compile(r"(?i)(chap|kapitel|cap[ií]t|глава|第.{1,6}[章話回]|제\s*\d+\s*[장화])")
PART_TITLE = re.compile(r"(?i)(part|book|volume|teil|livre|libro)\b|第.{1,6}[部巻卷]|제\s*\d+\s*부")


@dataclass(eq=False)
class Segment:
    """The pieces of one or more pages that will become one chapter."""

    title: str
    source: str
    page: Page  # Where it starts.
    pieces: list[Element] = field(default_factory=list)


def split_into_chapters(
    pages: list[Page], contents: list[TocEntry], book_title: str
) -> list[Segment]:
    entries = grouped((entry.location.path, entry) for entry in contents)
    tops = [entry for entry in contents if entry.parent is None]
    has_contents = len(contents) > 1
    segments: list[Segment] = []
    for previous, page in zip([None, *pages], pages, strict=False):
        starts = _starts_at_entries(
            page, entries[page.path], whole_book=tops[0] if len(tops) == 1 else None
        )
        if not has_contents and (
            len(pages) == 1 or count_letters(text_of(page.body)) > LONG_ENTRY_LETTERS
        ):
            starts = _starts_at_headings(page) or starts
        if len(segments) + len(starts) > limits.CHAPTERS:
            raise limits.limit_exceeded(limits.CHAPTERS, _("chapters"))
        lead, listed = _cut(page, starts)
        if lead is not None:
            if listed and is_blank(lead):
                listed[0].pieces.insert(0, lead)
            elif has_contents and previous and _continues(page, previous, segments[-1], book_title):
                segments[-1].pieces.append(lead)
            elif listed and (
                count_letters(text_of(lead)) < MAX_PREAMBLE_LETTERS or page.is_licence
            ):
                listed[0].pieces.insert(0, lead)
            else:
                segments.append(Segment("", page.path, page, [lead]))
        segments += _join_bare_headings(listed)
    if len(segments) > limits.CHAPTERS:
        raise limits.limit_exceeded(limits.CHAPTERS, _("chapters"))
    return segments


def _starts_at_entries(
    page: Page, entries: list[TocEntry], whole_book: TocEntry | None
) -> dict[Element, TocEntry]:
    """Finds the entries that begin chapters, in page order. The others are only sections."""
    if not entries:
        return {}
    found = {entry: page.anchors.get(entry.location.fragment) for entry in entries}
    targets = {entries[0]: page.body} | {e: at for e, at in found.items() if at is not None}
    offsets, length = _offsets(page.body, set(targets.values()))
    ordered = sorted(
        (e for e in targets if targets[e] in offsets), key=lambda e: offsets[targets[e]]
    )
    lengths: Counter[TocEntry] = Counter()
    ends = [offsets[targets[entry]][0] for entry in ordered[1:]] + [length]
    for entry, end in zip(ordered, ends, strict=False):
        ancestor: TocEntry | None = entry
        while ancestor:
            lengths[ancestor] += end - offsets[targets[entry]][0]
            ancestor = ancestor.parent
    starts: dict[Element, TocEntry] = {}
    for entry in ordered:
        parent = entry.parent
        if (
            parent is None
            or parent not in targets
            or parent is whole_book
            or lengths[parent] > LONG_ENTRY_LETTERS
            or PART_TITLE.match(parent.title)
            or CHAPTER_TITLE.match(entry.title)
            or "chapter" in semantic_types(targets[entry])
        ):
            start = _outermost(targets[entry], page.body)
            if start not in starts or starts[start] is parent:
                starts[start] = entry
    return starts


def _offsets(body: Element, wanted: set[Element]) -> tuple[dict[Element, tuple[int, int]], int]:
    """Returns how much text and how many elements precede each, and the length of all text."""
    offsets, length = {}, 0
    for index, element in enumerate(body.iter()):
        if element in wanted:
            offsets[element] = length, index
        length += len(element.text or "") + len(element.tail or "")
    return offsets, length


def _starts_at_headings(page: Page) -> dict[Element, TocEntry]:
    """Starts a chapter at each heading of the highest level that occurs more than once."""
    for tag in HEADINGS[:3]:
        if len(headings := list(page.body.iter(tag))) > 1:
            return {
                _outermost(heading, page.body): TocEntry(
                    label_of(heading), Location(page.path, heading.get("id") or str(number)), None
                )
                for number, heading in enumerate(headings, start=1)
            }
    return {}


def _outermost(target: Element, body: Element) -> Element:
    """Widens the target to its heading, and then to every element that begins with it."""
    target = next(target.iterancestors(*HEADINGS), target)
    while target is not body and (parent := target.getparent()) is not None:
        before = list(islice(target.itersiblings(preceding=True), 10))
        loose = "".join(filter(None, [parent.text, *(sibling.tail for sibling in before)]))
        if len(before) == 10 or loose.strip() or not all(map(is_blank, before)):
            break
        target = parent
    return target


def _cut(page: Page, starts: dict[Element, TocEntry]) -> tuple[Element | None, list[Segment]]:
    """Returns what comes before the first start, and a segment for each start."""
    listed = []
    for start, entry in reversed(starts.items()):
        if start is not page.body and page.body not in start.iterancestors():
            continue  # It was cut off already, inside another start.
        piece = page.body if start is page.body else split_off(page.body, start)
        source = "#".join(filter(None, entry.location))
        listed.append(Segment(entry.title, source, page, [piece]))
        if piece is page.body:
            return None, listed[::-1]
    return page.body, listed[::-1]


def _continues(page: Page, previous: Page, segment: Segment, book_title: str) -> bool:
    """Whether text that the contents do not list carries on from the file before."""
    return not (
        any(element.tag in HEADINGS for element in opening_elements(page.body))
        or not (page.is_linear and previous.is_linear)
        or page.body_class != previous.body_class
        or page.own_title(book_title) not in ("", previous.title)
        or "chapter" in page.kinds - previous.kinds
        or page.is_front_or_back_matter
        or previous.is_front_or_back_matter
        or is_matter_title(segment.title)
    )


def _join_bare_headings(listed: list[Segment]) -> list[Segment]:
    """Joins runs of headings without text, since a title page is often listed line by line."""
    joined: list[Segment] = []
    was_bare = False
    for segment in listed:
        piece = segment.pieces[-1]
        in_headings = sum(count_letters(text_of(heading)) for heading in piece.iter(*HEADINGS))
        is_bare = in_headings >= count_letters(text_of(piece)) and piece.find(".//img") is None
        if was_bare and (is_bare or is_matter_title(segment.title)):
            joined[-1].pieces += segment.pieces
        else:
            joined.append(segment)
        was_bare = is_bare
    return joined
