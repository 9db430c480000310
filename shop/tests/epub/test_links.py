import pytest
from selectolax.lexbor import LexborHTMLParser

from shop.tests.epub.helpers import epub


def notes_of(html):
    """Each mark's text, with its note's."""
    page = LexborHTMLParser(html)
    return [
        (mark.text(), page.css_first(f"aside[role=doc-footnote]{mark.attrs['href']}").text())
        for mark in page.css("a[role=doc-noteref]")
    ]


def test_links_lead_to_the_chapter_and_the_place(read):
    links = '<a href="b.xhtml">b</a><a href="b.xhtml#x">x</a><a href="#x">here</a>'
    book = read(
        epub({"a": f'<p id="x">{links}<a href="no.xhtml">no</a></p>', "b": '<p id="x">b</p>'})
    )
    first, second = map(LexborHTMLParser, book.html)
    there, here = second.css_first("p").id, first.css_first("p").id
    assert [a.attrs.get("href") for a in first.css("a")] == [
        "../2/",
        f"../2/#{there}",
        f"#{here}",
    ]
    assert here.startswith("c-")
    assert book.texts[0].endswith("no")
    assert "no.xhtml" in book.remarks


def test_a_note_in_the_chapter_stays_where_it_is(read):
    body = '<p>A<a epub:type="noteref" href="#n">*</a></p>'
    body += '<aside epub:type="footnote" id="n">N</aside>B'
    book = read(epub({"a": body}))
    assert (notes_of(book.html[0]), book.texts) == ([("*", "N")], ["A * N B"])


def test_only_its_own_endnote_is_copied_into_a_chapter(read):
    mark = '<a epub:type="noteref" href="notes.xhtml#n1">1</a>'
    notes = '<ol epub:type="endnotes"><li id="n1"><p>Mine</p></li><li id="n2">Paid</li></ol>'
    book = read(epub({"a": f"<p>A{mark} B{mark}</p>", "notes": notes}))
    assert notes_of(book.html[0]) == [("1", "1. Mine")] * 2
    assert book.texts == ["A 1 B 1 1. Mine", "Mine Paid"]


def test_an_epub_2_note_is_known_by_its_link_back_which_pulls_nothing(read):
    text = '<p>Story<sup><a id="m" href="notes.xhtml#n">[1]</a></sup></p>'
    notes = '<p><a id="n" href="a.xhtml#m">[1]</a> Note</p>'
    book = read(epub({"a": text, "notes": notes}))
    assert notes_of(book.html[0]) == [("[1]", "[1] Note")]
    assert book.texts[1] == "[1] Note"


@pytest.mark.parametrize(
    ("link", "paid"),
    [
        ('<a href="b.xhtml#x">1</a>', '<p id="x">Paid</p>'),
        ('<a href="b.xhtml#x">see this</a>', '<aside epub:type="footnote" id="x">Paid</aside>'),
        ('<a epub:type="noteref" href="b.xhtml">1</a>', "<p>Paid</p>"),
        ('<a epub:type="noteref" href="b.xhtml#x">1</a>', '<div id="x"><h2>Two</h2>Paid</div>'),
        ('<a id="m" href="b.xhtml#x">2</a>', '<h2 id="x"><a href="a.xhtml#m">Paid</a></h2>'),
    ],
)
def test_a_link_to_what_is_no_note_pulls_no_paid_text(read, link, paid):
    book = read(epub({"a": f"<p>Free {link}</p>", "b": paid}))
    assert "Paid" not in book.html[0]
    assert 'href="../2/' in book.html[0]
