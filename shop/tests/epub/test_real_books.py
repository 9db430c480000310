import posixpath
import re
import zipfile
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

from shop.chapters.models import Illustration

# The chapters, the last free one, and the pictures.
BOOKS = {
    "pg11-alice-epub2": (14, "CHAPTER I. Down the Rabbit-Hole", 0),
    "time-machine-se-epub3": (18, "I", 3),
    "mymedia-lite-ja-epub3": (6, "賢治の夢の世界", 6),
}


def spine_text(path):
    """By the standard library alone, as a second opinion."""
    with zipfile.ZipFile(path) as archive:
        [name] = (name for name in archive.namelist() if name.endswith(".opf"))
        package = ElementTree.fromstring(archive.read(name))
        hrefs = {item.get("id"): item.get("href") for item in package.iterfind(".//{*}item")}
        for reference in package.iterfind(".//{*}itemref"):
            page = archive.read(
                posixpath.join(posixpath.dirname(name), hrefs[reference.get("idref")])
            )
            yield from ElementTree.fromstring(page).find("{*}body").itertext()


@pytest.mark.parametrize("name", BOOKS)
def test_a_real_book_imports_whole(load, shared_data, name):
    path = shared_data / "epub" / f"{name}.epub"
    imported = load(path.read_bytes())
    chapters = list(imported.manuscript.chapters.all())
    last_free = chapters[imported.manuscript.free_chapters - 1].title
    assert (len(chapters), last_free, Illustration.objects.count()) == BOOKS[name]
    assert imported.manuscript.book.cover
    assert not imported.manuscript.is_right_to_left
    assert [remark for remark in imported.remarks if not remark.startswith("The cover page")] == []

    pages = {chapter.number: LexborHTMLParser(chapter.html) for chapter in chapters}
    for number, page in pages.items():
        for link in page.css("a[href^='.'], a[href^='#']"):
            there, place = re.fullmatch(r"(?:\.\./(\d+)/)?(#.+)?", link.attrs["href"]).groups()
            assert pages[int(there or number)].css(place or "body")
    for page in pages.values():
        for copied_note in page.css("aside[role=doc-footnote]"):
            copied_note.decompose()
    text = "".join(page.body.text() for page in pages.values())
    assert "".join(text.split()) == "".join("".join(spine_text(path)).split())
