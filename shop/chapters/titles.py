"""Tells front and back matter from the story by its title."""

import re

from core.text import fold

MATTER_TITLES = re.compile(
    r"(cover|(half.?)?title ?page|(un)?copyright( page)?|imprint|dedication|epigraph|colophon"
    r"|(table of )?contents|(list of )?illustrations|preface|foreword|acknowledge?ments|index"
    r"|licen[cs]e"
    r"|(end|foot)?notes|about the .*|also by .*|praise for .*|.*project gutenberg.*"
    r"|inhalt(sverzeichnis)?|impressum|table des matieres|sommaire|indice"
    r"|表紙|目次|目录|目錄|奥付|著者について|목차|차례|판권)\W*"
)


def is_matter_title(title: str) -> bool:
    """Whether this is a usual title of front or back matter, such as "Preface" or "Index"."""
    return bool(MATTER_TITLES.fullmatch(fold(title[:100])))
