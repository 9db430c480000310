from shop.chapters.models import Chapter


def test_chapters_are_listed_to_anyone_in_reading_order_without_their_text(make_manuscript, api):
    make_manuscript("a", chapters=4)
    Chapter.objects.filter(number=2).update(position=9)
    Chapter.objects.filter(number=4).update(publish_at=None)
    answer = api()("GET", "/books/a/chapters")
    assert [(item["title"], item["words"], item["free"]) for item in answer.json()["items"]] == [
        ("Chapter 1", 24, True),
        ("Chapter 3", 24, False),
        ("Chapter 2", 24, False),
    ]
    assert "Text of" not in answer.text


def test_a_book_without_chapters_has_an_empty_list(make_book, make_manuscript, api):
    make_book("print")
    make_manuscript("withdrawn", is_listed=False)
    assert api()("GET", "/books/print/chapters").json() == {"items": []}
    for sku in ("withdrawn", "unknown"):
        assert api()("GET", f"/books/{sku}/chapters").status_code == 404


def test_a_free_chapters_text_needs_no_token(make_manuscript, api):
    make_manuscript("a")
    chapter = api()("GET", "/books/a/chapters/1").json()
    assert chapter["html"].startswith('<p data-p="1">Text of chapter 1')
    assert chapter["url"].endswith("/books/a/read/1/") and chapter["paragraphs"] == 3


def test_a_place_is_put_got_and_deleted(make_manuscript, api, ann, bob):
    make_manuscript("a")
    call, path = api(ann), "/books/a/place"
    put = call("PUT", path, {"chapter": 1, "paragraph": 2}).json()
    assert put == call("GET", path).json() and (put["paragraph"], put["percent"]) == (2, 11)
    assert [api(who)("GET", path).status_code for who in (bob, None)] == [404, 401]
    refused = {
        403: {"chapter": 2},
        404: {"chapter": 9},
        409: {"chapter": 1, "read_at": "2020-01-01T00:00:00Z"},
        422: {"chapter": 1, "paragraph": -1},
    }
    assert [call("PUT", path, body).status_code for body in refused.values()] == list(refused)
    assert [call(method, path).status_code for method in ("DELETE", "GET")] == [204, 404]
    ancient = {"chapter": 1, "read_at": "0001-01-01T00:00:00+14:00"}
    assert call("PUT", path, ancient).status_code == 422
