"""The manual's links lead somewhere, and its generated pages agree with the source."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.redis.keys import DECLARED
from scripts import update_docs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ["benchmarks", "deploy", "scripts", "templates"]
NAMED_PAGE = re.compile(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?")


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


def test_links_lead_from_the_readme_to_every_page():
    reached = {PAGES[0]}
    while new := pages_linked_from(*reached) - reached:
        reached |= new
    assert set(PAGES) - reached == set()


def test_the_generated_pages_are_up_to_date():
    for page, text in update_docs.render_pages().items():
        assert page.read_text() == text, f"{page.name} is out of date. Run: {update_docs.COMMAND}"


def test_a_setting_that_the_manual_lacks_is_named(monkeypatch):
    sources = update_docs.sources() | {Path("new.py"): 'os.environ.get("BOOKHALL_NEW")'}
    monkeypatch.setattr(update_docs, "sources", lambda: sources)
    with pytest.raises(ValueError, match="BOOKHALL_NEW"):
        update_docs.render_pages()


def test_a_redis_key_without_a_description_is_named(monkeypatch):
    monkeypatch.setitem(DECLARED, "shop:new", None)
    with pytest.raises(ValueError, match="shop:new"):
        update_docs.redis_keys()
