"""Telling the work itself from the pages around it, and naming pages that have no title."""

import re
from pathlib import PurePosixPath

from django.utils.translation import gettext_lazy as _

from core.text import fold
from shop.epub.pages import Page

NAMES = {
    "cover": _("Cover"),
    "titlepage": _("Title page"),
    "halftitlepage": _("Title page"),
    "copyright": _("Copyright"),
    "imprint": _("Imprint"),
    "dedication": _("Dedication"),
    "epigraph": _("Epigraph"),
    "toc": _("Contents"),
    "colophon": _("Colophon"),
    "footnotes": _("Notes"),
    "endnotes": _("Notes"),
}
TITLES = re.compile(
    r"(cover|(half.?)?title ?page|(un)?copyright( page)?|imprint|dedication|epigraph|colophon"
    r"|(table of )?contents|(list of )?illustrations|preface|foreword|acknowledge?ments|index"
    r"|(end|foot)?notes|about the .*|also by .*|praise for .*|.*project gutenberg.*"
    r"|inhalt(sverzeichnis)?|impressum|table des matieres|sommaire|indice"
    r"|表紙|目次|目录|目錄|奥付|著者について|목차|차례|판권)\W*"
)


def name_of(page: Page) -> str:
    for kind in sorted(page.kinds):
        # An epigraph that opens a chapter does not make the chapter one.
        name = NAMES.get(kind) or NAMES.get(re.sub("-?page$", "", kind))
        if name and not page.kinds & {"chapter", "bodymatter"}:
            return str(name)
    return ""


def is_licence(page: Page) -> bool:
    return "pg-boilerplate" in page.kinds


def is_apparatus(title: str, page: Page | None = None) -> bool:
    """Front or back matter, by its title or by what its file says of itself."""
    if TITLES.fullmatch(fold(title[:100])):
        return True
    return page is not None and bool(
        page.kinds & {"frontmatter", "backmatter"} or name_of(page) or is_licence(page)
    )


def own_title(page: Page, book_title: str) -> str:
    """Its `<title>`, unless that is only the book's, the file's or a tool's placeholder."""
    title, path = fold(page.title), PurePosixPath(page.path)
    placeholders = {"unknown", "untitled", fold(path.stem), fold(path.name)}
    return "" if title in placeholders or title.startswith(fold(book_title)) else page.title
