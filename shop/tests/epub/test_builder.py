import tracemalloc
from io import BytesIO, StringIO
from xml.etree import ElementTree
from zipfile import ZIP_STORED, ZipFile

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from core import images
from shop.catalogue.models import Book
from shop.catalogue.services import set_cover
from shop.chapters import paragraphs
from shop.chapters.models import Illustration, Manuscript
from shop.epub import builder
from shop.epub.builder import build_epub
from shop.tests.chapters.helpers import picture, write

MARKUP = '<b>Tom & "Jerry"</b> 𠮷'
FIRST = """<h2>One</h2>
<p>A&nbsp;line<br>and a note<a role="doc-noteref" href="#c-note">1</a>.</p><hr>
<p><math><mi>x</mi></math></p>
<p><a href="../3/#c-there">on</a> <a href="../3/#c-gone">start</a> <a href="../2/">draft</a>
<a href="https://example.org/?a=1&amp;b=2">out</a></p>
<figure><img src="images/map.png" alt="A map" loading="lazy"></figure>
<aside role="doc-footnote" id="c-note"><p>The note.</p></aside>"""
LAST = '<p id="c-there" lang="ko">끝</p><p><img src="images/end.webp" alt="The end"></p>'


@pytest.fixture
def book(make_book):
    facts = {"authors": "Ann O'Nym; 진", "series": "Oz", "series_position": 2, "year": 1901}
    book = make_book("a", title=MARKUP, description=MARKUP, language="eng", **facts)
    set_cover(book, images.resize(picture()))
    write(book, FIRST, title="One", pictures=["map.png"])
    write(book, '<p><img src="images/plan.png"></p>', days=None, pictures=["plan.png"])
    write(book, LAST, title=MARKUP, pictures=["end.webp"])
    return book


def build(file=None):
    file = file or BytesIO()
    build_epub(Manuscript.objects.get(book__sku="a"), file)
    return ZipFile(file)


def parsed(archive, name):
    return ElementTree.fromstring(archive.read(f"EPUB/{name}"))


@pytest.fixture
def built_file(book, tmp_path):
    book.manuscript.chapters.update(source="text.xhtml")
    with (tmp_path / "built.epub").open("w+b") as file:
        build(file)
    return tmp_path / "built.epub"


def test_the_package_names_exactly_what_is_published(book):
    archive = build()
    first, package = archive.infolist()[0], parsed(archive, "package.opf")
    assert (first.filename, first.compress_type) == ("mimetype", ZIP_STORED)
    listed = {f"EPUB/{item.get('href')}" for item in package.findall(".//{*}item")}
    unlisted = {"mimetype", "META-INF/container.xml", "EPUB/package.opf"}
    assert set(archive.namelist()) == listed | unlisted
    pictures = sorted(name.rpartition("/")[2] for name in listed if "/images/" in name)
    assert pictures == ["cover.jpg", "picture-1.png", "picture-2.jpg"]
    assert [i.get("idref") for i in package.findall(".//{*}itemref")] == ["chapter-1", "chapter-3"]
    assert [package.findtext(f".//{{*}}{name}") for name in ("title", "language")] == [MARKUP, "en"]
    assert [a.text for a in parsed(archive, "nav.xhtml").findall(".//{*}a")] == ["One", MARKUP]


def test_links_lead_within_the_file_or_become_text(book):
    links = parsed(build(), "chapter-1.xhtml").findall(".//{*}a")
    assert {link.text: link.get("href") for link in links} == {
        "1": "#c-note",
        "on": "chapter-3.xhtml#c-there",
        "start": "chapter-3.xhtml",
        "draft": None,
        "out": "https://example.org/?a=1&b=2",
    }


def test_an_imported_chapter_has_its_heading_once(book):
    book.manuscript.chapters.update(source="text.xhtml")
    archive = build()
    assert [parsed(archive, f"chapter-{n}.xhtml").findtext(".//{*}h1") for n in (1, 3)] == [
        None,
        MARKUP,
    ]


def test_a_lost_picture_leaves_its_description(book):
    lost = Illustration.objects.get(name="map.png").file
    lost.storage.delete(lost.name)
    assert parsed(build(), "chapter-1.xhtml").findtext(".//{*}figure/{*}span") == "A map"


def test_it_imports_back_with_the_same_text(book, built_file):
    call_command("import_epub", built_file, stdout=StringIO())
    again = Book.objects.exclude(sku="a").get()
    assert (again.title, again.byline, bool(again.cover)) == (MARKUP, book.byline, True)
    for before, after in zip(
        book.manuscript.chapters.published(), again.manuscript.chapters.all(), strict=True
    ):
        assert (after.title, after.illustrations.count()) == (before.title, 1)
        assert set(paragraphs.paragraph_texts(before.html)) - {before.title} <= set(
            paragraphs.paragraph_texts(after.html)
        )


def test_memory_does_not_grow_with_the_book(make_book, tmp_path):
    book = make_book("a")

    def peak_with(more):
        for _ in range(more):
            write(book, f"<p>{'x' * 100_000}</p>")
        with (tmp_path / "a.epub").open("w+b") as file:
            tracemalloc.start()
            build(file)
            _now, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return peak

    assert peak_with(2) * 1.5 > peak_with(15)


PIECES = [
    "<p>",
    "</p>",
    "<br>",
    "<em>",
    "<td>",
    "<img alt='\"<'>",
    "&",
    "&nbsp;",
    "]]>",
    "<!-- -- -->",
]


@given(
    st.lists(
        st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8", exclude_characters="<"))
    )
)
def test_any_text_becomes_well_formed(pieces):
    written = builder.html_to_xhtml("".join(pieces), link=str, picture=str)
    assert ElementTree.fromstring(f"<body>{written}</body>").tag == "body"
