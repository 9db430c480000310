from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F
from django.utils import timezone

from shop.chapters.models import Chapter, Manuscript
from shop.chapters.services import add_chapter
from shop.reader import queries, services
from shop.reader.models import Place
from shop.reader.queries import access_to

A, B, C, D = STORY = [
    "The ferry left at dawn, with nobody aboard but the goat.",
    "Marta watched it go from the end of the pier, holding her ticket.",
    "By noon the whole village had heard, and most had an opinion.",
    "It came back on Thursday.",
]


@pytest.fixture
def book(make_manuscript):
    return make_manuscript("a", free=None).book


@pytest.fixture
def save(reader):
    def post(chapter, paragraph, tab="one", **fields):
        fields |= {"paragraph": paragraph, "tab": tab}
        return reader.post(f"/books/a/read/{chapter}/place/", fields).status_code

    return post


@pytest.fixture
def where(api, ann):
    def ask():
        place = api(ann)("GET", "/books/a/place").json()
        return place["chapter"], place["paragraph"]

    return ask


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.mark.main_flow
def test_a_place_is_resumed_on_another_device(book, save, ann, client):
    assert save(2, 3) == 204
    client.force_login(ann)
    home = client.get("/").text
    assert "Continue reading" in home and "Chapter 2" in home and "Start reading" not in home
    assert client.get("/books/a/read/").url == "/books/a/read/2/#place"
    assert '<p data-p="3"><span id="place">' in client.get("/books/a/read/2/").text
    assert queries.places_by_book(ann, [book.pk])[book.pk].percent == 55


def test_reading_on_moves_the_place_and_a_glance_does_not(book, reader, save, where):
    save(1, 2)
    for chapter in (1, 3):
        reader.get(f"/books/a/read/{chapter}/")
    reader.get("/books/a/read/2/", headers={"Sec-Purpose": "prefetch"})
    assert where() == (1, 2)
    reader.get("/books/a/read/2/")
    assert "data-elsewhere" in reader.get("/books/a/read/1/").text
    assert where() == (2, 1)
    kept = reader.post("/books/a/read/1/place/", {"paragraph": 1}, follow=True)
    assert "Your place is saved" in kept.text and where() == (1, 1)


def test_a_late_request_loses(book, save, where):
    assert [save(1, 3, read_at=ago(5)), save(1, 2, read_at=ago(9))] == [204, 409]
    assert where() == (1, 3)


def test_a_stale_tab_loses_until_its_reader_insists(book, save, where):
    opened = ago(60)
    assert save(1, 1, "laptop", known_at=opened) == save(1, 2, "laptop", known_at=opened) == 204
    assert save(3, 2, "phone", known_at=ago(0)) == 204
    assert (save(1, 3, "laptop", known_at=opened), where()) == (409, (3, 2))
    assert (save(1, 3, "laptop", known_at=ago(0)), where()) == (204, (1, 3))


def test_a_clock_that_runs_ahead_does_not_hold_the_place(book, save):
    assert [save(1, 2, read_at=ago(-9999)), save(1, 3, read_at=ago(0))] == [204, 204]


def test_of_simultaneous_first_saves_the_latest_stays(book, ann, race, where):
    access = access_to("a", ann)
    reports = [(access.chapter(n), services.PlaceUpdate(n, read_at=ago(10 - n))) for n in (1, 2, 3)]
    race([partial(services.save_place, access, *report) for report in reports])
    assert where() == (3, 3)


@pytest.mark.parametrize(
    ("corrected", "paragraph"),
    [
        (["A foreword.", "And another.", A, B, C, D], 5),
        ([B, C, D], 2),
        (["New.", A, B, "By midday the village had heard, and most had an opinion.", D], 4),
        (["New.", A, B, "Something else entirely.", D], 4),
        (["New.", "Newer.", A, B, D], 5),
        ([C, A, B, D], 1),
        (["Nothing", "is left."], 2),
    ],
    ids=["added", "removed", "reworded", "replaced", "itself removed", "moved", "rewritten"],
)
def test_a_place_survives_a_correction(book, rewrite, save, where, reader, corrected, paragraph):
    rewrite(1, *STORY)
    save(1, 3)
    rewrite(1, *corrected)
    assert where() == (1, paragraph)
    assert f'data-paragraph="{paragraph}"' in reader.get("/books/a/read/1/").text


def test_a_repeated_line_is_told_apart_by_its_neighbours(book, rewrite, save, where):
    rewrite(1, A, "Yes.", B, "Yes.", C)
    save(1, 4)
    rewrite(1, "New.", "Newer.", A, "Yes.", B, "Yes.", C)
    assert where() == (1, 6)


def test_a_tab_opened_before_a_correction_still_saves_its_paragraph(book, rewrite, save, where):
    rewrite(1, "A foreword.", *STORY)
    save(1, 2, text=B)
    assert where() == (1, 3)


def test_a_place_in_a_deleted_chapter_follows_its_text_or_goes_on(book, rewrite, save, where):
    rewrite(2, *STORY)
    save(2, 3)
    Chapter.objects.filter(number=2).delete()
    Chapter.objects.filter(number=3).update(position=F("position") - 1)
    assert where() == (3, 1)
    rewrite(1, "The first chapter.", *STORY)
    assert where() == (1, 4)


def test_the_last_page_finishes_a_book(book, save, ann, reader):
    save(2, 3, ended="true")
    assert Place.objects.get().finished_at is None
    save(3, 3, ended="true")
    save(3, 1)
    assert queries.places_by_book(ann, [book.pk])[book.pk].percent == 100
    assert "Continue reading" not in reader.get("/").text
    save(1, 1)
    (again,) = queries.places_to_continue(ann, 3)
    assert again.percent == 0 and again.finished_at


def test_a_serial_comes_back_with_its_new_chapter(book, save, ann, reader):
    Manuscript.objects.update(is_serial=True)
    save(3, 3, ended="true")
    assert queries.places_to_continue(ann, 3) == [] and Place.objects.get().finished_at is None
    add_chapter(book, title="More", clean_html="<p>More.</p>", publish_at=timezone.now())
    (place,) = queries.places_to_continue(ann, 3)
    assert place.percent < 100 and reader.get(place.url).url == "/books/a/read/4/#place"


def test_a_bad_report_is_refused_and_changes_nothing(book, save, where, client):
    save(1, 2)
    Manuscript.objects.update(free_chapters=1)
    refused = [save(1, 0), save(1, 4), save(1, "x"), save(1, 1, read_at="soon"), save(2, 1)]
    assert refused == [422, 422, 422, 422, 403]
    assert client.post("/books/a/read/1/place/", {"paragraph": 1, "tab": "t"}).status_code == 403
    assert where() == (1, 2)


def test_a_member_forgets_only_their_own_place(book, save, reader, bob, api):
    save(1, 2)
    api(bob)("PUT", "/books/a/place", {"chapter": 1})
    reader.post("/books/a/read/forget/")
    assert Place.objects.get().member == bob


def test_a_newcomer_is_offered_only_books_that_can_be_begun(make_manuscript, make_book, client):
    make_manuscript("open")
    make_manuscript("paid", free=0)
    make_manuscript("withdrawn", is_listed=False)
    make_manuscript("draft").chapters.update(publish_at=None)
    make_book("print")
    shown = {section.kind: found for section, found in client.get("/").context["sections"]}
    assert [book.sku for book in shown["read_now"]["books"]] == ["open"]
