from social.recommendations.training import refresh_model


def test_a_suggestion_shows_its_reason_as_text_and_is_dismissed_for_good(
    shop, ann, client, make_book, like
):
    like(ann, make_book("odd", title="<b>Odd</b>", authors="Author of oven"))
    refresh_model()
    client.force_login(ann)
    for page in ("/", "/for-you/"):
        assert "Because you liked &lt;b&gt;Odd&lt;/b&gt;, by the same" in client.get(page).text
    assert client.post("/for-you/oven/dismiss/", {"next": "/"}).url == "/"
    refresh_model()
    assert "/books/oven/" not in client.get("/for-you/").text


def test_a_book_page_shows_what_readers_also_liked(shop, client):
    assert "Readers also liked" not in client.get("/books/tide/").text
    refresh_model()
    page = client.get("/books/tide/").text
    assert "/books/reef/" in page.partition("Readers also liked")[2]


def test_the_api_lists_and_dismisses(shop, ann, api, like, client):
    like(ann, shop["tide"])
    refresh_model()
    assert api(ann)("GET", "/recommendations/books?limit=1").json()["items"][0]["sku"] == "reef"
    assert api(ann)("DELETE", "/recommendations/books/reef").status_code == 204
    assert "reef" not in api(ann)("GET", "/recommendations/books").text
    assert client.get("/api/v1/books/tide/also-liked").json() == {
        "items": [{"sku": "reef", "title": "Reef"}]
    }
