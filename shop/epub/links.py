"""Points links within a book at the right chapters, and brings footnotes to their marks."""

import re
from collections.abc import Sequence
from copy import deepcopy
from itertools import islice

from django.utils.translation import gettext as _
from lxml import etree

from shop.epub import limits
from shop.epub.pages import Page
from shop.epub.remarks import Remarks
from shop.epub.xhtml import (
    BLOCKS,
    HEADINGS,
    Element,
    is_blank,
    opening_elements,
    semantic_types,
    text_of,
    wrap_contents,
)

NOTE_TYPES = {"footnote", "endnote", "rearnote", "note"}
NOTE_LIST_TYPES = {"footnotes", "endnotes", "rearnotes"}
NOTE_MARK = re.compile(r"[\[(（〔]?(?:[*†‡§¶※＊]{1,3}\d*|[注註]?\d{1,4}|[a-z])[\])）〕.]?")
MAX_NOTE_ELEMENTS = 200  # This applies to a note that has no semantic type.
NOTE_TAGS = ("p", "div", "aside", "li", "dd", "td", "blockquote")


class Links:
    """The target of every link within the book."""

    def __init__(self, pages: list[Page], chapters: list[Element], remarks: Remarks) -> None:
        self.chapters = chapters
        self.targets: dict[Element, Element] = {}
        self._ids: set[str] = set()
        self._numbers = {chapter: index for index, chapter in enumerate(chapters)}
        by_path = {page.path: page for page in pages}
        for chapter in chapters:
            for element in chapter.iter():
                element.attrib.pop("id", "")
        self._names = {e: name for page in pages for name, e in page.anchors.items()}
        for page in pages:
            for link, (path, fragment) in page.links.items():
                href = str(link.attrib.pop("href", ""))
                anchors = by_path[path].anchors if path in by_path else {}
                target = anchors.get(fragment, None if path == page.path else anchors.get(""))
                if target is not None and self.chapter_of(target) is not None:
                    self.targets[link] = target
                elif href.strip("# "):
                    remarks.add(_("Links that lead to no chapter became plain text"), href)

    def chapter_of(self, element: Element) -> int | None:
        return self._numbers.get([element, *element.iterancestors()][-1])

    def id_of(self, element: Element, name: str = "") -> str:
        """Gives the element an id that is unique in the book. Only link targets get one."""
        if not element.get("id"):
            name = re.sub(r"[^a-zA-Z0-9_-]", "", name or self._names.get(element, ""))[:60]
            given = f"c-{name or 'start'}"
            while given in self._ids:
                given = f"{given}-{len(self._ids)}"
            self._ids.add(given)
            element.set("id", given)
        return element.get("id", "")

    def set_hrefs(self, numbers: Sequence[int]) -> None:
        """`numbers` holds each chapter's number in its URL."""
        for link, target in self.targets.items():
            there = self.chapter_of(target)
            assert there is not None
            page = "" if there == self.chapter_of(link) else f"../{numbers[there]}/"
            is_top = page and target is self.chapters[there][0]
            link.set("href", page if is_top else f"{page}#{self.id_of(target)}")


def attach_notes(links: Links) -> None:
    """Puts each note in the chapter of its mark, so that a free chapter's notes can be read."""
    marks = {
        link: note
        for link, target in links.targets.items()
        if (note := _note_for(link, target, links)) is not None
    }
    for chapter in links.chapters:
        for element in chapter.iterfind(".//*[@role]"):
            del element.attrib["role"]
    size = limits.Budget(limits.COPIED_NOTE_MEGABYTES, _("MB of repeated notes"), limits.MEGABYTE)
    placed: dict[tuple[int, Element], Element] = {}
    mark_chapters = {mark: links.chapter_of(mark) for mark in marks}
    # Copies come first, while the notes are still as they were written.
    for mark in sorted(
        marks, key=lambda mark: mark_chapters[mark] == links.chapter_of(marks[mark])
    ):
        note, index = marks[mark], mark_chapters[mark]
        if index is None:
            continue
        if (index, note) not in placed:
            if index == links.chapter_of(note) and note.tag in NOTE_TAGS:
                aside = _as_aside(note)
            else:
                size.spend(len(etree.tostring(note, encoding="utf-8")))
                links.chapters[index].append(aside := _copy_note(note, mark, links))
            aside.set("role", "doc-footnote")
            links.id_of(aside, "note")
            placed[index, note] = aside
        mark.set("role", "doc-noteref")
        links.targets[mark] = placed[index, note]


def _note_for(link: Element, target: Element, links: Links) -> Element | None:
    """Finds the note that a link refers to. A false match would copy paid text into the sample."""
    kinds = semantic_types(link)
    is_declared = "noteref" in kinds
    if "backlink" in kinds or not (is_declared or NOTE_MARK.fullmatch(text_of(link).strip())):
        return None
    ancestors = [target, *target.iterancestors()][:-2]  # A whole file is never a note.
    if declared := [element for element in ancestors if semantic_types(element) & NOTE_TYPES]:
        note = declared[0]
        return None if note in link.iterancestors() else note
    block = next((element for element in ancestors if element.tag in BLOCKS), None)
    if block is None or block.tag not in NOTE_TAGS or block in link.iterancestors():
        return None
    parts = list(islice(block.iter(), MAX_NOTE_ELEMENTS))
    if (
        len(parts) == MAX_NOTE_ELEMENTS
        or any(part.tag in HEADINGS for part in parts)
        or is_blank(block)
    ):
        return None
    if any(semantic_types(element) & NOTE_LIST_TYPES for element in block.iterancestors()):
        return block
    if semantic_types(block) or (block.tag == "div" and len(block.findall("p")) > 3):
        return None  # It is a section of the book.
    return block if is_declared or _links_back(block, link, links) else None


def _links_back(block: Element, mark: Element, links: Links) -> bool:
    """In EPUB 2 a note opens with a link back to its mark, and the mark follows some text."""
    paragraph = next((e for e in mark.iterancestors() if e.tag in BLOCKS), None)
    if paragraph is None or mark in opening_elements(paragraph):
        return False
    near = {mark, mark.getparent(), mark.getprevious(), *mark} - {None}
    return any(links.targets.get(element) in near for element in opening_elements(block))


def _as_aside(note: Element) -> Element:
    if note.tag in ("li", "dd", "td"):
        return wrap_contents(note, "aside")
    if note.tag == "p":
        wrap_contents(note, "p")
    note.tag = "aside"
    return note


def _copy_note(note: Element, mark: Element, links: Links) -> Element:
    aside = deepcopy(note)
    for original, copied in zip(note.iter(), aside.iter(), strict=True):
        copied.attrib.pop("id", "")
        copied.attrib.pop("role", "")
        if original in links.targets:
            is_back = "backlink" in semantic_types(original)
            links.targets[copied] = mark if is_back else links.targets[original]
    aside.tag, aside.tail = "aside", None
    if not any(child.tag in BLOCKS for child in aside):
        wrap_contents(aside, "p")
    label = text_of(mark).strip()
    if not text_of(aside).lstrip("[( \t\n").startswith(label.strip("[]().")):
        first = aside[0]  # Its list gave it a number, which the copy has lost.
        first.text = f"{label}{'.' * label.isalnum()} {first.text or ''}"
    return aside
