import pytest


@pytest.fixture
def found(make_manuscript, rewrite, api):
    def search(words, member=None):
        items = api(member)("GET", f"/books/a/search?q={words}").json()["items"]
        return [(each["chapter"], each["paragraph"]) for each in items]

    search.book = make_manuscript("a").book
    rewrite(1, "Nothing.", "Zoë’s <i>café</i>, closed.", "<ruby>潮<rt>しお</rt></ruby>の話です。")
    rewrite(2, "The cafe closed again.")
    return search


def test_only_what_may_be_read_is_searched(found, buy_ebook, ann):
    assert found("cafe%20closed") == found("CAFÉ%20closed", ann) == [(1, 2)]
    buy_ebook(ann, found.book)
    assert found("cafe%20closed", ann) == [(1, 2), (2, 1)]
    found.book.manuscript.chapters.filter(number=2).update(publish_at=None)
    assert found("cafe%20closed", ann) == [(1, 2)]


def test_any_script_is_found_and_a_correction_counts_at_once(found, rewrite):
    assert found("潮の話") == [(1, 3)] and found("zoe's") == [(1, 2)] and found(".*") == []
    rewrite(1, "Zoe’s.")
    assert found("zoe's") == [(1, 1)]


def test_a_result_opens_its_paragraph(found, page):
    results = page("/books/a/read/search/?q=closed")
    assert "Only the sample" in results.text()
    assert results.css_first(".reader-found a").attrs["href"] == "../1/?at=2#at"
    assert page("/books/a/read/1/?at=2").css_first("#at").parent.attrs["data-p"] == "2"
