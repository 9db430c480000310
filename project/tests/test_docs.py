"""The manual's links, and the pages that the source names, lead somewhere; its keys are real."""

import re
from datetime import timedelta
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.redis.derived import Derived
from core.redis.keys import DECLARED, Expiring, Key

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
SOURCE_FOLDERS = ["benchmarks", "deploy", "scripts", "templates"]
NAMED_PAGE = re.compile(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?")
KEY = re.compile(r'^[A-Z_]+\b.* = \w+\(\s*"\w+:', re.MULTILINE)
KEY_ROW = re.compile(r"^\| `(\w+:[^`]+)` \|[^|]+\| ([^|]+) \|", re.MULTILINE)


@cache
def blocks_of(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())


def links_of(page: Path) -> list[str]:
    inlines = [child for block in blocks_of(page) for child in block.children or []]
    links = [str(token.attrs["href"]) for token in inlines if token.type == "link_open"]
    links += re.findall(r'<img src="([^"]+)"', page.read_text())
    return [link for link in links if "://" not in link]


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them, which numbers a repeated heading from 1."""
    anchors: set[str] = set()
    blocks = blocks_of(page)
    for opening, heading in pairwise(blocks):
        if opening.type == "heading_open":
            slug = re.sub(r"[^\w -]", "", heading.content.lower()).replace(" ", "-")
            numbered = (f"{slug}-{number}" for number in range(1, len(blocks)))
            anchors.add(next(a for a in (slug, *numbered) if a not in anchors))
    return anchors


def target_of(link: str, page: Path) -> Path:
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def is_broken(link: str, page: Path) -> bool:
    target, anchor = target_of(link, page), link.partition("#")[2]
    return not target.exists() or bool(anchor and anchor not in anchors_of(target))


def source_files() -> list[Path]:
    apps = [marker.parent for marker in ROOT.glob("*/__init__.py")]
    files = [*ROOT.glob("*"), *(file for app in apps for file in app.rglob("*.py"))]
    files += [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*")]
    return [file for file in files if file.is_file() and file.suffix != ".pyc"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_exists(page):
    assert [link for link in links_of(page) if is_broken(link, page)] == []


def test_every_page_that_the_source_names_exists():
    named = {
        link
        for file in source_files()
        for link in NAMED_PAGE.findall(file.read_text(errors="replace"))
    }
    assert named
    assert [link for link in named if is_broken(link, PAGES[0])] == []


def pages_linked_from(*pages: Path) -> set[Path]:
    return {target_of(link, page) for page in pages for link in links_of(page)} & set(PAGES)


def test_the_readme_leads_to_the_manual_and_that_to_the_whole_reference():
    assert len(MANUAL) == 7
    assert set(MANUAL) <= pages_linked_from(PAGES[0])
    assert set(PAGES[1:]) - set(MANUAL) - pages_linked_from(*MANUAL) == set()


def kind_of(key: Key) -> str | int:
    if isinstance(key, Expiring):
        return key.seconds
    return "derived" if isinstance(key, Derived) else "buffered"


def kind_in(cell: str) -> str | int:
    if expiry := re.fullmatch(r"expiring, (\d+) (\w+?)s?", cell):
        return int(timedelta(**{f"{expiry[2]}s": int(expiry[1])}).total_seconds())
    return cell


def test_the_table_of_redis_keys_is_what_the_source_declares():
    for file in source_files():
        parts = file.relative_to(ROOT).with_suffix("").parts
        if file.suffix == ".py" and "tests" not in parts and KEY.search(file.read_text()):
            import_module(".".join(parts))
    rows = KEY_ROW.findall((ROOT / "docs/architecture.md").read_text())
    documented = {pattern: kind_in(kind) for pattern, kind in rows}
    assert documented == {pattern: kind_of(key) for pattern, key in DECLARED.items()}
