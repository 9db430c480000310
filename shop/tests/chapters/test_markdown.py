import pytest
from selectolax.lexbor import LexborHTMLParser

from core.errors import Invalid
from shop.chapters.markdown import MAX_CHARACTERS, render_markdown


def tree(text, pictures=()):
    return LexborHTMLParser(render_markdown(text, pictures).html)


def test_footnotes_are_numbered_and_linked_both_ways():
    page = tree("One[^b] two[^a] again[^b].\n\n[^a]: Ay.\n[^b]: Bee.")
    notes = {f"#{note.id}": note.text() for note in page.css("aside[role=doc-footnote]")}
    marks = page.css("a[role=doc-noteref]")
    assert [notes[mark.attrs["href"]][:5] for mark in marks] == ["1. Be", "2. Ay", "1. Be"]
    back = {link.attrs["href"] for link in page.css("a[role=doc-backlink]")}
    assert back == {f"#{mark.id}" for mark in marks} and len(back) == 3
    assert all(node.id.startswith("c-") for node in page.css("[id]"))


def test_only_verse_keeps_its_line_breaks():
    page = tree("a\nb\n\n::: verse\nc\nd\n:::\n\ne\nf")
    assert len(page.css("br")) == len(page.css(".verse br")) == 1


def test_only_the_chapters_own_pictures_are_loaded():
    text = "![Map](images/map.webp) ![Spy](https://example.org/a.png) ![Lost](images/b.webp)"
    page = tree(text, {"map.webp"})
    assert [image.attributes for image in page.css("img")] == [
        {"src": "images/map.webp", "alt": "Map"}
    ]
    assert page.text().split() == ["Spy", "Lost"]
    assert len(render_markdown(text, {"map.webp"}).remarks) == 2


def test_the_writer_is_told_of_a_note_that_is_not_shown():
    (remark,) = render_markdown("Text.\n\n[^stray]: Note.").remarks
    assert "[^stray]" in remark


def test_html_stays_text():
    page = tree("# T\n\n<script>a</script> [b](javascript:c)\n\n|a|\n|-:|\n|b|\n\n::: right x\n:::")
    assert "<script>a</script>" in page.text()
    assert page.css("td") and not page.css("script, a, h1, [style], .x")


@pytest.mark.parametrize("text", ["a" * (MAX_CHARACTERS + 1), "[^" * 1000], ids=["long", "label"])
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(Invalid, match="at most"):
        render_markdown(text)
