import pytest

from core.markup import clean_html, from_markdown


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("# Returns", "<h2>Returns</h2>"),
        ("*14* days", "<p><em>14</em> days</p>"),
        ("3. three", '<ol start="3">\n<li>three</li>\n</ol>'),
        ("[us](mailto:a@b.c)", '<p><a href="mailto:a@b.c" rel="noopener noreferrer">us</a></p>'),
        ("<script>x</script>", "<p>&lt;script&gt;x&lt;/script&gt;</p>"),
        ("[x](javascript:alert(1))", "<p>[x](javascript:alert(1))</p>"),
        ("![a <map>](https://example.org/m.png)", "<p>a &lt;map&gt;</p>"),
    ],
)
def test_markdown_gives_text_and_nothing_that_runs_or_loads(text, html):
    assert from_markdown(text).strip() == html


def test_markdown_has_tables():
    assert "<td>4.00</td>" in from_markdown("| To | Cost |\n|---|---|\n| DE | 4.00 |")


def test_cleaned_html_keeps_its_text():
    html = '<p dir="rtl" onclick="x()">a<script>x()</script><img src="//x/y"><font>b</font></p>'
    assert clean_html(html) == '<p dir="rtl">ab</p>'
