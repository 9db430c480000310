import pytest


@pytest.mark.main_flow
def test_a_sample_ends_with_a_way_to_buy_and_buying_opens_the_rest(
    make_edition, client, ann, buy_ebook
):
    book = make_edition("a").book
    client.force_login(ann)
    sample = client.get("/books/a/read/", follow=True).text
    assert "Text of chapter 1" in sample and "Buy the e-book for $4.00" in sample
    locked = client.get("/books/a/read/2/")
    assert locked.status_code == 403 and "Text of chapter" not in locked.text
    assert 'action="/cart/add/a/"' in locked.text
    assert client.get("/books/a/read/contents/").text.count('href="#lock"') == 2

    buy_ebook(ann, book)
    assert "Text of chapter 2" in client.get("/books/a/read/2/").text
    assert "The end" in client.get("/books/a/read/3/").text
    assert 'href="#lock"' not in client.get("/books/a/read/contents/").text
    assert client.get("/books/a/read/").url == "/books/a/read/3/#place"
