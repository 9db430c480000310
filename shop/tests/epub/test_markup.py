import pytest
from PIL import Image

from core.errors import Invalid
from shop.chapters import paragraphs
from shop.epub import limits
from shop.tests.epub.helpers import epub, page, png

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 10">{}</svg>'


def test_scripts_handlers_and_remote_pictures_go_and_the_text_stays(read):
    body = (
        '<p onclick="steal()" style="color:red" class="ad" id="main">Before<script>steal()</script>'
        ' <img src="https://tracker.example/a.png"/><img src="//tracker.example/b.png"/>'
        '<a href="javascript:steal()">after</a> <iframe src="https://tracker.example">it</iframe></p>'
    )
    book = read(epub({"a": body}))
    assert book.html == ['<p>Before <a rel="noopener noreferrer">after</a> it</p>']
    assert "Scripts were removed" in book.remarks
    assert "tracker.example/a.png (It is on another site.)" in book.remarks


@pytest.mark.parametrize("flaw", ["", "<br>"], ids=["well-formed", "ill-formed"])
def test_xhtml_is_not_taken_for_html(read, flaw):
    body = f'<script src="x"/><p><b/>A&nbsp;&mdash;&amp;<![CDATA[<i>&copy;]]></p>{flaw}<p>B</p>'
    book = read(epub({"a": body}))
    assert book.html == [f"<p><b></b>A&nbsp;—&amp;&lt;i&gt;&amp;copy;</p>{flaw}<p>B</p>"]
    assert ("Not well-formed" in book.remarks) == bool(flaw)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-16", "조수 🌊"),
        ("utf-16-be", "조수"),
        ("utf-8-sig", "marée"),
        ("windows-1252", "“marée”"),
        ("Shift_JIS", "潮の話"),
        ("EUC-KR", "조수"),
    ],
)
def test_declared_encodings_are_read(read, encoding, text):
    data = page(f"<p>{text}</p>").replace("UTF-8", encoding).encode(encoding)
    assert read(epub({"a": data})).texts == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_unicode_needs_no_declaration_even_in_a_page_that_is_not_well_formed(read, encoding):
    data = "<html><body><p>조수&nbsp;<br>marée</p></body></html>".encode(encoding)
    assert read(epub({"a": data})).html == ["<p>조수&nbsp;<br>marée</p>"]


def test_another_encoding_is_refused_unless_it_is_declared(read):
    with pytest.raises(Invalid, match="not readable"):
        read(epub({"a": "<html><body><p>marée</p></body></html>".encode("cp1252")}))


@pytest.mark.parametrize(
    "html",
    [
        "<p><ruby>潮<rp>(</rp><rt>しお</rt><rp>)</rp></ruby></p>",
        '<table><tbody><tr><th scope="row">a</th><td colspan="2">b</td></tr></tbody></table>',
        '<p lang="he" dir="rtl">גאות</p>',
        "<pre>  a\n   tail</pre>",
        "<p><math><msup><mi>x</mi><mn>2</mn></msup></math></p>",
    ],
)
def test_structure_is_kept(read, html):
    assert read(epub({"a": html})).html == [html]


def test_a_formula_is_shown_once(read):
    formula = "<math><semantics><mi>x</mi><annotation>tex</annotation></semantics></math>"
    book = read(epub({"a": f"<p>{formula}</p>"}))
    assert book.html == ["<p><math><mrow><mi>x</mi></mrow></math></p>"]


def test_text_that_the_sanitiser_drops_is_reported(read):
    book = read(epub({"a": "<h1>Sums</h1><math><p>broken</p><mi>x</mi></math>"}))
    assert "is missing from: Sums" in book.remarks


def test_the_meaning_of_styles_is_kept(read):
    css = ".c, h1 {text-align:center} span.x {font-style:italic} .t {-epub-text-combine:horizontal}"
    body = (
        '<p class="c"><span class="x">a</span><span class="t">12</span></p>'
        '<div epub:type="z3998:poem" style="font-variant: small-caps" xml:lang="cy">b</div>'
    )
    data = page(body, '<link rel="stylesheet" href="main.css"/>').encode()
    files = {"main.css": '@import url("more.css");', "more.css": css}
    assert read(epub({"a": data}, files=files)).html == [
        '<p class="centred"><i>a</i><span class="upright">12</span></p>'
        '<div lang="cy" class="small-caps verse">b</div>'
    ]


def test_pictures_are_found_however_they_are_spelt_and_large_ones_are_scaled(read):
    body = '<img src="./Sea%20map.PNG" alt="Map"/><img src="big.png"/>'
    book = read(epub({"a": body}, files={"sea map.png": png(), "big.png": png(size=(4800, 10))}))
    small, big = book.chapters[0].pictures.values()
    assert (small.file.read_bytes(), big.content_type, big.size) == (png(), "image/webp", (960, 2))
    assert f'src="images/{small.file.name}" alt="Map" width="30" height="40"' in book.html[0]


def test_a_picture_between_paragraphs_is_a_block(read):
    book = read(epub({"a": '<p>a</p><img src="p.png"/>'}, files={"p.png": png()}))
    assert book.html[0].startswith("<p>a</p><div><img ")


def test_a_missing_or_damaged_picture_is_reported(read):
    book = read(epub({"a": '<img src="no.png"/>a<img src="b.png"/>'}, files={"b.png": png()[:60]}))
    assert book.html == ["<div>a</div>"]
    assert "no.png (It is missing" in book.remarks
    assert "b.png (The picture is damaged" in book.remarks


def test_a_drawing_becomes_pixels_and_its_words_its_description(read):
    drawing = SVG.format(
        '<script>x()</script><rect width="20" height="10" fill="blue"/><text>Hi</text>'
    )
    book = read(epub({"a": '<img src="d.svg"/>'}, files={"d.svg": drawing}))
    [picture] = book.chapters[0].pictures.values()
    with Image.open(picture.file) as image:
        assert (image.format, image.getpixel((39, 19))) == ("PNG", (0, 0, 255, 255))
    assert 'alt="Hi"' in book.html[0]


def test_a_drawing_cannot_show_a_file_of_the_server(read, tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(png())
    book = read(epub({"a": "a" + SVG.format(f'<g><rect/></g><image href="{secret}"/>')}))
    assert not book.chapters[0].pictures
    assert "Pictures that were left out" in book.remarks


def test_a_drawing_that_takes_too_long_is_left_out(read, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS_PER_DRAWING", 0)
    book = read(epub({"a": SVG.format("<text>Its words</text>")}))
    assert book.texts == ["Its words"]
    assert "too complex" in book.remarks


def paragraphs_of(html):
    return paragraphs.paragraph_texts(paragraphs.number_paragraphs(html)[0])


@pytest.mark.parametrize("holder", ["{}", "<p>{}</p>", "<div><h1>Title</h1>{}</div>"])
def test_a_chapter_of_broken_lines_has_paragraphs_to_keep_a_place_by(read, holder):
    lines = "".join(f"<b>Line</b> <i>{n}</i> goes on.<br/>\n<br/>" for n in range(200))
    html = read(epub({"a": holder.format(lines)})).html[0]
    assert paragraphs_of(html)[-200:] == [f"Line {n} goes on." for n in range(200)]
    assert html.count("<br>") == 400


def test_text_between_paragraphs_is_one_too_and_a_stanza_stays_whole(read):
    body = "<h1>Title</h1>Loose <i>words</i><p>One<br/> two</p> and more"
    html = read(epub({"a": body})).html[0]
    assert paragraphs_of(html) == ["Title", "Loose words", "One two", "and more"]


def test_attributes_in_capitals_are_read_and_checked_like_any_others(read):
    body = '<P ID="text" CLASS="unseen"><A HREF="b.xhtml">On</A><IMG SRC="p.png"/></P>'
    html = read(epub({"a": body, "b": "<p>B</p>"}, files={"p.png": png()})).html[0]
    assert html.startswith('<p><a href="../2/"')
    assert 'width="30"' in html


def test_a_picture_without_an_address_is_reported(read):
    book = read(epub({"a": "<p>Text<img/></p>"}))
    assert (book.html, "It names no file" in book.remarks) == (["<p>Text</p>"], True)


def test_text_that_a_drawing_cannot_paint_is_reported(read):
    book = read(epub({"a": SVG.format("<foreignObject><p>Legend</p></foreignObject>")}))
    assert 'alt="Legend"' in book.html[0]
    assert "Text in a drawing" in book.remarks


def test_a_switch_with_an_empty_default_keeps_its_case(read):
    body = "<p>A</p><epub:switch><epub:case><p>B</p></epub:case><epub:default/></epub:switch>"
    assert read(epub({"a": body})).texts == ["A B"]


def test_a_formula_keeps_its_brackets_and_roots(read):
    root = '<menclose notation="radical"><mi>b</mi></menclose>'
    choice = '<mfrac linethickness="0"><mi>n</mi><mi>k</mi></mfrac>'
    formula = f'<mfenced close="]"><mi>a</mi>{root}</mfenced>{choice}'
    book = read(epub({"a": f"<p><math>{formula}</math></p>"}))
    assert book.texts == ["( a , b ] n k"]
    assert "<msqrt><mi>b</mi></msqrt>" in book.html[0]
    assert choice in book.html[0]


@pytest.mark.parametrize(("name", "is_cover"), [("00_Cover", True), ("discovery", False)])
def test_only_a_cover_page_gives_its_picture_to_the_public_cover(read, name, is_cover):
    pages = {name: '<img src="p.png"/>', "b": "<p>B</p>"}
    assert bool(read(epub(pages, files={"p.png": png()})).cover) == is_cover
