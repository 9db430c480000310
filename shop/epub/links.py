"""Links within a book, pointed at the chapters that their targets ended up in."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from shop.epub.pages import Page
from shop.epub.remarks import Remarks
from shop.epub.xhtml import Element


class Links:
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
        """Only what is linked to has an id, and no two in a book are alike."""
        if not element.get("id"):
            name = re.sub(r"[^a-zA-Z0-9_-]", "", name or self._names.get(element, ""))[:60]
            given = f"c-{name or 'start'}"
            while given in self._ids:
                given = f"{given}-{len(self._ids)}"
            self._ids.add(given)
            element.set("id", given)
        return element.get("id", "")

    def point(self, numbers: Sequence[int]) -> None:
        """`numbers` are those in the chapters' addresses."""
        for link, target in self.targets.items():
            there = self.chapter_of(target)
            assert there is not None
            page = "" if there == self.chapter_of(link) else f"../{numbers[there]}/"
            is_top = page and target is self.chapters[there][0]
            link.set("href", page if is_top else f"{page}#{self.id_of(target)}")
