import pytest
from django.utils.html import escape

from core.markup import body_of
from shop.catalogue.blurbs import blurb_html, blurb_text, read_blurb


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<p>One &amp; all.</p><p>Two.</p>", "<p>One &amp; all.</p><p>Two.</p>"),
        ("A <i>wet</i>\n<b>year</b>", "<p>A <em>wet</em><br><strong>year</strong></p>"),
        (
            "<h2>Praise</h2><ul><li>A</li><li>B</li></ul>",
            "<p>Praise</p><ul><li>A</li><li>B</li></ul>",
        ),
        ("<p>Hi</p><p style='display:none'>Cost <b hidden>2</b></p>", "<p>Hi</p>"),
        ("<p>2*3 or *4* &lt;b&gt;</p>", "<p>2*3 or *4* &lt;b&gt;</p>"),
        ("<p>Hi<script>alert(1)</script><img src=x><style>p{}</style></p>", "<p>Hi</p>"),
        ("<p><a href='javascript:x'>Go</a> <a href='/old'>on</a></p>", "<p>Go on</p>"),
    ],
)
def test_html_keeps_its_form_and_nothing_else(html, shown):
    assert blurb_html(read_blurb(html)).replace("\n", "") == shown


@pytest.mark.parametrize(
    "text",
    [
        "M*A*S*H, f**k",
        "a < b <sigh> AT&T",
        "#1 seller\n---",
        "snake_case_name",
        "[a]: b",
        "1939. Berlin.\n\n* * *\n\n“Fine”\n- The Times",
    ],
)
def test_plain_text_is_shown_as_typed(text):
    assert read_blurb(text) == text
    assert body_of(blurb_html(text)).text(separator=" ").split() == text.split()


def test_a_page_formats_it_and_its_metadata_does_not(make_book, client):
    make_book("a", description="A *wet* [year](javascript:alert(1)) <script>")
    page = client.get("/books/a/").text
    assert "A <em>wet</em>" in page and 'href="javascript' not in page
    plain = blurb_text("A *wet* [year](javascript:alert(1)) <script>")
    assert plain.startswith("A wet ") and f'content="{escape(plain)}"' in page
