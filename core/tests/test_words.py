import pytest

from core.words import count_html_words, count_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", 0),
        (" \n\u00a0\u3000\u200b\ufeff", 0),
        ("Hello, world!", 4),
        ("Wait...", 4),
        ("don't, don’t", 3),
        ("'well-known' - yes", 5),
        ("1,234.50 in 2024.", 4),
        ("$5 a_b", 5),
        ("我爱读书。", 5),
        ("コーヒーを飲む", 7),
        ("用Python3写𠮷", 4),
        ("か\u3099", 1),
        ("나는 책을 읽는다.", 4),
        ("हिन्दी किताब", 2),
        ("كِتَاب جميل", 2),
        ("cafe\u0301s un\u00adlikely", 2),
        ("one\u200btwo", 2),
    ],
)
def test_characters_marks_words_and_numbers_count_as_one(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("", 0),
        ('<p class="a b c">one <!-- not this --> two</p>', 2),
        ("<title>Not this</title>one<script>a = '<p>b</p>'</script><style>p {}</style>", 1),
        ("one<template><p>a b</p></template><noscript>Turn scripts on</noscript>", 1),
        ("<b>un</b>likely", 1),
        ("one<p>two</p>three<br>four<table><td>five<td>six</table>", 6),
        ("caf&eacute;&nbsp;&amp; tea", 3),
        ("<frameset><frame src=a></frameset>", 0),
    ],
)
def test_only_what_a_reader_sees_is_counted(html, words):
    assert count_html_words(html) == words
