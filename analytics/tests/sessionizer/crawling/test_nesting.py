"""Pages that would take the parser too long."""

import pytest

from analytics.sessionizer.crawling.fetcher import Skip
from analytics.sessionizer.crawling.nesting import MAX_NESTING, is_nested_too_deeply
from analytics.tests.sessionizer.crawling.helpers import Reply, page


@pytest.mark.parametrize(
    "markup",
    [
        "<nav>",
        "<My-Widget x>",
        "<div/>",
        "<li><dd>",
        "<nav></aside>",
        "<span><nav></span>",
        "<nav><!--</nav>-->",
        '<nav title="></nav>">',
        "<nav><script></nav></script>",
        "<svg><nav>",
    ],
)
def test_any_element_may_nest_too_deeply(markup):
    assert is_nested_too_deeply(markup * (MAX_NESTING + 1))


@pytest.mark.parametrize(
    ("start", "markup"),
    [
        ("", "<nav><b>x</b></nav>"),
        ("", "<p>x<br><img src=x>"),
        ("", "<div><p><span>x</div>"),
        ("<ul>", "<li><a href=x>x"),
        ("<dl>", "<dt>x<dd>y"),
        ("<table>", "<tr><th>x<td>y"),
        ("<select>", "<option>x"),
        ("<svg>", '<path d="M0 0"/>'),
        ("<script>", "a<b;"),
    ],
)
def test_a_long_flat_page_is_not_deep(start, markup):
    assert not is_nested_too_deeply(start + markup * (MAX_NESTING + 1))


def test_a_deep_page_is_skipped(crawl):
    result = crawl({"/": page("/deep"), "/deep": Reply(b"<nav>" * 15_000)})
    assert result.summary.skipped == {Skip.UNREADABLE: 1}
