import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from messenger.conversations.links import MAX_LINKS, linkify


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("See https://a.example/x?a=1&copy=2.", ["https://a.example/x?a=1&copy=2"]),
        ("(http://a.example/Emma_(novel))!", ["http://a.example/Emma_(novel)"]),
        ("请看https://a.example/书。好", ["https://a.example/书"]),
        ("www.a.example, too", ["https://www.a.example"]),
        ('https://a.example/"onclick="x', ["https://a.example/"]),
        ("https://a.example/\u202efdp.exe", ["https://a.example/"]),
        ("javascript:alert(1) ftp://a.example me@www.a.example https://... http://[ www.,", []),
        ("http://a.example " * 500, ["http://a.example"] * MAX_LINKS),
    ],
    ids=lambda value: str(value)[:30],
)
def test_web_addresses_become_links(text, addresses):
    found = re.findall(r'<a href="([^"]*)" rel="nofollow noopener ugc"', linkify(text))
    assert list(map(html.unescape, found)) == addresses


@given(st.lists(st.sampled_from(["https://", "www.", "a.example", "&amp;", *"<>\"'/()[]. 𠮷"])))
def test_the_text_is_shown_as_typed(pieces):
    text = "".join(pieces)
    without_links = re.sub(r'<a href="https://[^"<>]*" rel=[^<>]*>|</a>', "", linkify(text))
    assert without_links == html.escape(text)
