import pytest

from shop.tests.epub.helpers import epub, page, png, unzipped, zipped


@pytest.fixture
def styled(read):
    def book(css, body, attributes=""):
        data = page(body, '<link rel="stylesheet" href="s.css"/>', attributes).encode()
        return read(epub({"a": data}, files={"s.css": css}))

    return book


@pytest.mark.parametrize(
    ("css", "body", "html"),
    [
        (
            ".c {white-space: pre-wrap; font-family: Menlo, monospace}",
            '<div class="c">if a:\n    b()</div>',
            '<div class="keeps-spaces"><code>if a:\n    b()</code></div>',
        ),
        (
            '[epub|type~="x:song"] p > span {display: block; padding-left: 1em; text-indent: -1em}'
            '[epub|type~="x:song"] p > span.i1 {padding-left: 2em} span + br {display: none}',
            '<div epub:type="x:song"><p><span>Out</span><br/><span class="i1">In</span></p></div>',
            '<div class="verse"><p><span class="own-line">Out</span>\n'
            '<span class="indent-1 own-line">In</span>\n</p></div>',
        ),
        (
            ".a {list-style: lower-alpha inside}",
            '<ul class="a"><li>Salt</li></ul>',
            '<ol type="a"><li>Salt</li></ol>',
        ),
        (
            "li {list-style-type: none}",
            "<ol><li>a</li></ol>",
            '<ol class="unmarked"><li>a</li></ol>',
        ),
        (
            ".g {margin: 1.5em 0 0} .n {float: right}",
            '<div class="g"><div>Out,<span class="n">10</span></div></div>',
            '<div class="gap-before"><div>Out,<span class="apart"> 10</span> </div></div>',
        ),
        ("p {margin: 1em 2em; font-style: italic}", "<p>a</p>", "<p>a</p>"),
        ("#b {display: block} .h {display: none}", '<p class="h" id="b">a</p>', "<p>a</p>"),
        (
            ".h {direction: rtl !important}",
            '<p class="h" style="direction: ltr">a</p>',
            '<p dir="rtl">a</p>',
        ),
        ("@media amzn-mobi {.h {display: none}}", '<p class="h">a</p>', "<p>a</p>"),
    ],
)
def test_what_a_style_means_is_kept(styled, css, body, html):
    assert styled(css, body).html == [html]


@pytest.mark.parametrize("hidden", ['hidden=""', 'class="h"', 'style="visibility: hidden"'])
def test_hidden_text_is_left_out_and_reported(styled, hidden):
    book = styled("div .h {display: none}", f"<div><p>Shown.</p><p {hidden}>Not.</p></div>")
    assert book.texts == ["Shown."]
    assert "What the book hides" in book.remarks


def test_a_hidden_footnote_stays(styled):
    body = '<p>A<a epub:type="noteref" href="#n">1</a></p><div class="h" id="n"><p>Note.</p></div>'
    assert "Note." in styled(".h {display: none}", body).texts[0]


def test_a_vertical_page_has_its_indents_at_the_top(styled):
    css = "body.v {-epub-writing-mode: vertical-rl} .i {margin-top: 2em}"
    assert styled(css, '<p class="i">潮</p>', 'class="v"').html == [
        '<div class="vertical"><p class="indent-2">潮</p></div>'
    ]


@pytest.mark.parametrize(
    ("css", "remark"),
    [
        ('li::before {content: "Rule " counter(n)}', "that a style adds"),
        ("ol {list-style-type: lower-greek}", "own marks"),
        ("li ~ li {display: none}", "too complex"),
        (f"{'(' * 3000}{')' * 3000} {{display: none}}", "too complex"),
        ("@font-face {font-family: A}", "own font"),
    ],
    ids=range(5),
)
def test_what_is_lost_is_reported(styled, css, remark):
    book = styled(css, "<ol><li>a</li><li>b</li></ol>")
    assert book.texts == ["a b"] and remark in book.remarks


def test_a_picture_in_the_spine_comes_before_its_fallback(read):
    pictures = {"p1.png": png("red"), "p2.png": png("blue")}
    files = unzipped(epub({"text": "<p>No pictures here.</p>"}, files=pictures, spine=["p1", "p2"]))
    files["OPS/book.opf"] = files["OPS/book.opf"].replace(
        b'"image/png"', b'"image/png" fallback="text"'
    )
    book = read(zipped(files))
    shown = [
        each.file.read_bytes() for chapter in book.chapters for each in chapter.pictures.values()
    ]
    assert shown == [*pictures.values()] and not any(book.texts)
