import pytest

from shop.epub.matches import sample_length
from shop.tests.epub.helpers import PROSE, epub, page, png


def test_chapters_follow_the_spine_and_not_the_manifest(read):
    book = read(epub({name: f"<p>{name}</p>" for name in "abc"}, spine="cab"))
    assert book.texts == ["c", "a", "b"]


def test_a_title_comes_from_the_contents_or_else_a_heading(read):
    pages = {"a": "<h1>1</h1>", "b": "<h1>2</h1>", "c": "<h2>Three<br/>Gulls</h2>"}
    book = read(epub(pages, contents=[("One", "a.xhtml"), ("Two", "b.xhtml#gone")]))
    assert book.titles == ["One", "Two", "Three Gulls"]


def test_a_file_is_divided_at_its_entries_even_within_a_wrapper(read):
    body = '<div lang="fr"><h2 id="x">X</h2><p>un</p><h2><a id="y"/>Y</h2>deux</div>fin'
    book = read(epub({"a": body}, contents=[("X", "a.xhtml#x"), ("Y", "a.xhtml#y")]))
    assert book.texts == ["X un", "Y deux fin"]
    assert '<div lang="fr"><h2>Y</h2><div>deux</div></div>' in book.html[1]


@pytest.mark.parametrize(("outer", "titles"), [("Ebb", ["Ebb"]), ("Part 1", ["Part 1", "Inner"])])
def test_entries_under_a_chapter_are_its_sections_and_under_a_part_are_chapters(
    read, outer, titles
):
    pages = {"a": '<h1>Outer</h1><h2 id="i">Inner</h2><p>text</p>', "b": "<p>end</p>"}
    contents = [(outer, "a.xhtml", [("Inner", "a.xhtml#i")]), ("End", "b.xhtml")]
    assert read(epub(pages, contents=contents)).titles == [*titles, "End"]


def test_a_chapter_that_spans_files_is_one(read):
    pages = {"a": "<p>one</p>", "b": "<p>two</p>", "c": '<p>three</p><h2 id="n">N</h2>four'}
    book = read(epub(pages, contents=[("A", "a.xhtml"), ("N", "c.xhtml#n")]))
    assert book.texts == ["one two three", "N four"]


def test_an_unlisted_file_with_a_title_of_its_own_is_not_joined_to_a_free_chapter(read):
    titled = page("<p>paid</p>").replace("<title/>", "<title>Later</title>").encode()
    pages = {"a": "<p>free</p>", "b": titled, "c": "<p>end</p>"}
    book = read(epub(pages, contents=[("A", "a.xhtml"), ("C", "c.xhtml")]))
    assert book.titles == ["A", "Later", "C"]


def test_one_file_without_contents_is_divided_at_its_headings(read):
    book = read(epub({"a": "<h1>Tide</h1><h2>One</h2><p>1</p><h2>Two</h2><p>2</p>"}))
    assert book.texts == ["Tide One 1", "Two 2"]


def test_the_cover_page_is_the_cover_and_no_chapter(read):
    wrapped = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink">'
        '<image l:href="cover.png"/></svg>'
    )
    book = read(epub({"front": wrapped, "a": "<p>text</p>"}, files={"cover.png": png()}))
    assert (book.texts, book.cover.size) == (["text"], (30, 40))
    assert "front.xhtml" in book.remarks


def test_pages_outside_the_reading_order_come_last_or_are_reported(read):
    pages = {"key": "answers", "a": '<a href="map.xhtml">see</a>', "map": "map", "stray": "x"}
    book = read(epub(pages, spine=["key", "a"], aside=["key"]))
    assert book.texts == ["see", "answers", "map"]
    assert "neither the spine nor a link leads there: OPS/stray.xhtml" in book.remarks


@pytest.mark.parametrize(
    ("titles", "free"),
    [
        (["Copyright", "Preface", "One", "Two"], 3),
        (["Title Page", "The Story", "About the Author"], 1),
        (["The Story"], 0),
    ],
)
def test_the_sample_runs_through_the_first_chapter_and_is_never_the_whole_work(read, titles, free):
    book = read(epub({f"p{n}": f"<h1>{title}</h1>{PROSE}" for n, title in enumerate(titles)}))
    assert sample_length(book.chapters) == free
