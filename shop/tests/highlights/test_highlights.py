import pytest
from django.test import Client
from django.utils import timezone

from shop.chapters.models import Chapter
from shop.chapters.paragraphs import paragraph_letters
from shop.chapters.services import chapters_changed, set_chapter_text
from shop.highlights import services
from shop.highlights.models import Highlight
from shop.merges.services import merge_books
from shop.orders import refunds

TIDE = "The tide came in over the flats at dusk."
BOATS = "The boats lay down on their sides."


def correct(number, *texts):
    chapter = Chapter.objects.get(number=number)
    set_chapter_text(chapter, "".join(f"<p>{text}</p>" for text in texts))
    chapter.save()
    chapters_changed(chapter.manuscript)


def painted():
    each = Highlight.objects.get()
    letters = "".join(paragraph_letters(each.chapter.html)[each.paragraph - 1 :])
    return each.chapter.number, each.paragraph, letters[each.start : each.start + each.length]


@pytest.fixture
def book(make_manuscript):
    book = make_manuscript("a").book
    correct(1, "Yes.", TIDE, BOATS, "Yes.")
    return book


@pytest.fixture
def mark(book, api, ann):
    return lambda text, **more: api(ann)(
        "POST", "/books/a/highlights", {"chapter": 1, "text": text} | more
    )


def test_a_highlight_is_made_once_and_is_its_members_alone(mark, api, ann, bob):
    pk = mark("at dusk.\nThe boats", note="Mine").json()["id"]
    assert mark("at  dusk. The boats").json()["id"] == pk
    assert painted() == (1, 2, "atdusk.Theboats")
    assert api(bob)("GET", "/books/a/highlights").json()["items"] == []
    assert api(bob)("PATCH", f"/highlights/{pk}", {"note": "His"}).status_code == 404
    assert api(bob)("PUT", f"/highlights/{pk}/share").status_code == 404
    api(bob)("DELETE", f"/highlights/{pk}")
    assert [each["note"] for each in api(ann)("GET", "/books/a/highlights").json()["items"]] == [
        "Mine"
    ]


def test_only_the_books_readable_words_can_be_marked(mark):
    assert [mark(text).status_code for text in ("Not there", " ")] == [422, 422]
    assert (
        mark("Text of chapter 2", chapter=2).status_code
        == mark("Wrong", chapter=2).status_code
        == 403
    )


@pytest.mark.parametrize(
    ("texts", "found"),
    [
        (["New.", "Yes.", f"Then: {TIDE}", BOATS], (1, 3, "cameinovertheflats")),
        (["Yes.", "The tide came on over the flats at dusk."], (1, 2, "cameonovertheflats")),
        ([f"Yes. {TIDE} {BOATS}"], (1, 1, "cameinovertheflats")),
        (["Yes.", BOATS], (1, 2, "")),
    ],
)
def test_it_stays_on_its_words_through_a_correction(mark, texts, found):
    mark("came in over the flats")
    correct(1, *texts)
    assert painted()[2] == found[2] and (not found[2] or painted() == found)


def test_a_common_word_stays_in_its_paragraph(mark):
    mark("Yes.", paragraph=4)
    correct(1, "Yes.", "New.", "Yes.", TIDE, BOATS, "Yes.")
    assert painted() == (1, 6, "Yes.")


def test_it_follows_its_words_into_another_chapter_and_its_book_into_another(mark, book, make_book):
    mark("over the flats")
    correct(2, "Before.", TIDE)
    Chapter.objects.filter(number=1).delete()
    chapters_changed(book.manuscript)
    assert painted() == (2, 2, "overtheflats")
    book.refresh_from_db()
    merge_books(kept := make_book("b"), [book])
    assert Highlight.objects.get().book == kept


def test_a_note_from_an_older_tab_is_refused_and_not_lost(mark, client, ann):
    pk = mark(TIDE, note="From the phone").json()["id"]
    client.force_login(ann)
    refused = client.post("/books/a/highlights/", {"id": pk, "was": "", "note": "From the laptop"})
    assert refused.status_code == 409 and "From the laptop" in refused.text
    assert Highlight.objects.get().note == "From the phone"


def test_the_export_is_markdown_in_reading_order(mark, client, ann):
    mark(BOATS, note="<b>*So*</b>")
    mark(f"Yes.\n{TIDE}")
    client.force_login(ann)
    assert client.get("/books/a/highlights.md").text.endswith(
        f"## Chapter 1\n\n> Yes.\n>\n> {TIDE}\n\n> {BOATS}\n\n\\<b\\>\\*So\\*\\</b\\>\n"
    )
    assert "2 highlights" in client.get("/highlights/").text


@pytest.fixture
def share(mark, book, buy_ebook, ann, api):
    def shared(text):
        pk = mark(text, chapter=2, note="Private").json()["id"]
        return api(ann)("PUT", f"/highlights/{pk}/share")

    shared.order = buy_ebook(ann, book)
    correct(2, *(f"Line {n}. {TIDE}" for n in range(300)))
    return shared


def test_a_shared_passage_shows_only_its_words_while_its_chapter_is_out(share):
    url = share(f"Line 7. {TIDE}").json()["url"]
    shown = Client().get(url).text
    assert "Line 7." in shown and "Read a sample" in shown and "Buy the e-book" in shown
    assert not any(text in shown for text in ("Line 8", "Private", "/people/ann"))
    Chapter.objects.filter(number=2).update(publish_at=None)
    assert Client().get(url).status_code == 404
    Chapter.objects.update(publish_at=timezone.now())
    services.withdraw_passage(share.order.member, url.split("/")[-2])
    assert Client().get(url).status_code == 404


def test_a_book_cannot_be_published_piece_by_piece(share, ann, api):
    assert share("\n".join(f"Line {n}. {TIDE}" for n in range(20))).status_code == 422
    for n in range(services.MAX_SHARED_FROM_A_BOOK):
        services.withdraw_passage(ann, share(f"Line {n}.").json()["url"].split("/")[-2])
    Highlight.objects.all().delete()
    assert [share(f"Line {n}.").status_code for n in (99, 0)] == [409, 200]
    refunds.issue_refund(share.order, key="k")
    assert api(ann)("PUT", f"/highlights/{Highlight.objects.first().pk}/share").status_code == 403


def test_words_that_the_shop_has_removed_are_shared_no_more(share, ann, api):
    url = share("Line 7.").json()["url"]
    correct(2, TIDE)
    assert Client().get(url).status_code == 404
    assert api(ann)("PUT", f"/highlights/{Highlight.objects.get().pk}/share").status_code == 409
