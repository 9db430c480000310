import random
from contextlib import suppress

import pytest

from core.errors import Invalid
from shop.catalogue.models import Book
from shop.epub import limits, services
from shop.tests.epub.helpers import epub, page, png, unzipped, zipped

PAGES = {"a": '<p>One<img src="p.png"/></p>', "b": "<p>Two</p>"}
FILES = {"p.png": png("blue"), "cover.png": png()}
ROUNDS = 200
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def encrypted(algorithm, path):
    xml = (
        '<encryption><EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#">'
        f'<EncryptionMethod Algorithm="{algorithm}"/><CipherData><CipherReference URI="{path}"/>'
        "</CipherData></EncryptedData></encryption>"
    )
    return epub(PAGES, files=FILES | {"META-INF/encryption.xml": xml})


def declaring(entities, body):
    return epub({"a": page(body).replace("<html", f"<!DOCTYPE html [{entities}]><html").encode()})


BROKEN = {
    "OPS/b.xhtml, which is missing": lambda: epub(PAGES, files=FILES, missing=["b.xhtml"]),
    "“c”, which is missing from the manifest": lambda: epub(PAGES, spine="abc"),
    "OPS/book.opf is missing": lambda: epub(PAGES, missing=["book.opf"]),
    "OPS/book.opf is not well-formed": lambda: epub(PAGES, metadata="<dc:title>"),
    "DRM": lambda: encrypted("http://www.w3.org/2001/04/xmlenc#aes128-cbc", "OPS/a.xhtml"),
    "not a ZIP": lambda: b"%PDF-1.7",
    "empty": lambda: b"",
    "incomplete": lambda: epub(PAGES)[:-40],
    "has no META-INF/container.xml": lambda: zipped({"word/document.xml": ""}),
    "b.xhtml is not readable": lambda: epub(PAGES | {"b": random.Random(1).randbytes(2000)}),
    "b.xhtml is empty": lambda: epub(PAGES | {"b": b""}),
    "never ends": lambda: epub(PAGES | {"b": "<p>Two<!-- and the rest</p>"}),
    "no text": lambda: epub({"a": "<p> </p>"}),
    "entities that": lambda: declaring(f'<!ENTITY e0 "ha">{LAUGHS}', "&e9;"),
    "XML entities": lambda: declaring('<!ENTITY x SYSTEM "OPS/book.opf">', "&x;"),
    "100 deep": lambda: epub({"a": f"{'<div>' * 150}a{'</div>' * 150}"}),
    "more than 100 deep": lambda: epub({"a": f"{'<div>' * 5000}a{'</div>' * 5000}"}),
    "10,000 files": lambda: zipped({str(n): "" for n in range(10_001)}),
    "100 times its own size": lambda: epub(PAGES, files={"zeros": bytes(51 * 2**20)}),
    "1,500,000 tags": lambda: epub({"a": "<b/>" * 1_500_000}),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause_and_changes_nothing(load, stored_files, cause):
    with pytest.raises(Invalid, match=cause):
        load(BROKEN[cause]())
    assert not Book.objects.exists()
    assert not stored_files()


def test_obfuscated_fonts_and_harmless_entities_are_accepted(read):
    assert read(encrypted("http://www.idpf.org/2008/embedding", "OPS/f")).texts == ["One", "Two"]
    assert read(declaring('<!ENTITY sea "Baltic">', "<p>&sea;</p>")).texts == ["Baltic"]


def test_a_dtd_is_never_read(read, tmp_path):
    (dtd := tmp_path / "book.dtd").write_text('<!ENTITY sea "Baltic">')
    data = page("<p>&sea;</p>").replace("<html", f'<!DOCTYPE html SYSTEM "{dtd}"><html')
    assert read(epub({"a": data.encode()})).texts == ["&amp;sea;"]


@pytest.mark.parametrize(
    "limit",
    [
        *("UNPACKED_MEGABYTES", "MARKUP_MEGABYTES", "CHAPTERS", "CHAPTER_MEGABYTES"),
        *("PICTURES", "MEGAPIXELS", "STORED_PICTURE_MEGABYTES"),
    ],
)
def test_each_limit_holds(load, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(Invalid, match="at most 0"):
        load(epub(PAGES, files=FILES))
    assert not Book.objects.exists()


def test_a_failure_at_the_last_step_leaves_rows_and_files_as_they_were(
    load, stored_files, monkeypatch
):
    manuscript = load(epub(PAGES, files={"p.png": png("green")})).manuscript
    before = stored_files(), list(manuscript.chapters.values()), list(Book.objects.values())

    def fail(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(services, "chapters_changed", fail)
    with pytest.raises(OSError, match="No space"):
        load(epub(PAGES, files=FILES))
    assert (
        stored_files(),
        list(manuscript.chapters.values()),
        list(Book.objects.values()),
    ) == before


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, start = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        inserted = chance.choice([b"", chance.randbytes(1), data[start : start + 30], b"<", b'"'])
        data[at : at + chance.choice([0, 1, len(inserted), 20])] = inserted
    return bytes(data)


def test_damaged_files_are_read_or_refused_and_never_crash(read):
    first = (
        '<h1 id="x">One</h1><p class="c" style="font-style:italic">A<img src="p.png"/>'
        '<a epub:type="noteref" href="b.xhtml#n">1</a></p><div><h2 id="y">Two</h2>B</div>'
    )
    pages = {
        "a": page(first, "<style>.c{text-align:center}</style>").encode(),
        "b": '<table><tr><td>C</td></tr></table><aside epub:type="footnote" id="n">N</aside>',
    }
    contents = [("Part 1", "a.xhtml#x", [("Two", "a.xhtml#y")]), ("Notes", "b.xhtml")]
    whole = epub(pages, files=FILES, contents=contents)
    entries, chance, accepted = unzipped(whole), random.Random(6), 0
    for _ in range(ROUNDS):
        name = chance.choice(list(entries))
        inside = zipped(entries | {name: damaged(entries[name], chance)})
        with suppress(Invalid):
            accepted += bool(read(chance.choice([inside, inside, damaged(whole, chance)])).html)
    assert ROUNDS / 10 < accepted < ROUNDS * 0.9
