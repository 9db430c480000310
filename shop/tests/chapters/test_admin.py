from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from core.tests.browser_forms import open_form
from shop.chapters import services
from shop.chapters.models import Chapter, Manuscript
from shop.desk.roles import appoint_assistant

NEXT_YEAR = timezone.now().year + 1


def contents(book_id):
    return f"/admin/shop/manuscript/{book_id}/"


def editor(chapter):
    return f"{contents(chapter.manuscript_id)}chapters/{chapter.number}/"


@pytest.fixture
def send(staff_client):
    """Sends the editor's form as the page has it, with some fields changed."""

    def submit(page, **typed):
        form = LexborHTMLParser(page.text).css_first("form.columns")
        inputs = form.css("input[value]:not([type=radio]), input[checked]")
        fields = {field.attrs["name"]: field.attrs["value"] for field in inputs}
        fields |= {area.attrs["name"]: area.text() for area in form.css("textarea")}
        return staff_client.post(form.attrs["action"], fields | typed, follow=True)

    return submit


@pytest.fixture
def blank(staff_client, make_book):
    return staff_client.get(f"{contents(make_book('a').pk)}chapters/add/", follow=True)


@pytest.mark.main_flow
def test_a_chapter_is_previewed_published_and_withdrawn(blank, send, client):
    page = send(blank, title="One", markdown="It *was*\r\n\r\nlate.")
    assert "<em>was</em>" in page.text and not Manuscript.objects.exists()
    page = send(page, state="published", save="stay")
    chapter = Chapter.objects.get()
    assert (chapter.words, chapter.paragraphs) == (4, 2)
    assert "<em>was</em>" in client.get(chapter.get_absolute_url()).text

    page = send(page, markdown="It was early.", save="stay")
    assert Chapter.objects.get().publish_at == chapter.publish_at
    send(page, state="draft", save="close")
    assert client.get(chapter.get_absolute_url()).status_code == 404


def test_a_double_click_adds_one_chapter(blank, send):
    for button in ("stay", "close"):
        send(blank, title="One", markdown="Text", state="published", save=button)
    assert Chapter.objects.count() == 1


def test_a_time_is_in_the_shops_zone(blank, send, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    time = f"{NEXT_YEAR}-06-01T09:00"
    page = send(blank, title="One", markdown="Text", state="scheduled", time=time, save="stay")
    assert Chapter.objects.get().publish_at == datetime(NEXT_YEAR, 6, 1, tzinfo=UTC)
    assert f'value="{time}"' in page.text


@pytest.mark.parametrize(
    "slip",
    [
        {"state": "scheduled"},
        {"state": "scheduled", "time": "2001-01-01T09:00"},
        {"state": "scheduled", "time": "9999-12-31T23:59"},
        {"state": "published", "time": f"{NEXT_YEAR}-06-01T09:00"},
        {"title": "\u200b"},
        {"markdown": "Precious" * 30_000},
        {"picture": SimpleUploadedFile("a.png", b"not a picture")},
    ],
)
def test_a_slip_saves_nothing_and_keeps_the_text(blank, send, slip):
    page = send(blank, **{"title": "One", "markdown": "Precious", "save": "stay", **slip})
    assert page.context["form"].errors and "Precious" in page.text
    assert not Chapter.objects.exists()


def test_the_second_editor_sees_the_firsts_work_before_replacing_it(draft, send, staff_client):
    opened = staff_client.get(editor(draft))
    send(opened, markdown="Hers.", save="stay")
    page = send(opened, markdown="His.", save="stay")
    assert page.context["differences"] == [("-", "Hers."), ("+", "His.")]
    assert Chapter.objects.get().markdown == "Hers."
    send(page, save="stay")
    assert Chapter.objects.get().markdown == "His."


def test_text_typed_into_a_chapter_deleted_meanwhile_is_kept(draft, send, staff_client):
    opened = staff_client.get(editor(draft))
    services.delete_chapter(draft)
    page = send(opened, markdown="Precious", save="stay")
    assert "has been deleted" in page.text
    send(page, save="stay")
    assert Chapter.objects.get().markdown == "Precious"


def test_an_imported_chapter_keeps_its_text(make_manuscript, send, staff_client):
    before = make_manuscript("a", chapters=1).chapters.get()
    send(staff_client.get(editor(before)), title="New", markdown="x", state="draft", save="stay")
    after = Chapter.objects.get()
    assert (after.title, after.publish_at, after.html) == ("New", None, before.html)


def test_a_picture_is_uploaded_into_a_new_chapter(blank, send, png, staff_client, client):
    picture = SimpleUploadedFile("Old Map.png", png)
    page = send(blank, title="One", markdown="Text", state="published", picture=picture)
    address = LexborHTMLParser(page.text).css_first("#preview img").attrs["src"]
    assert staff_client.get(address)["Content-Type"] == "image/webp"
    assert client.get(address).status_code == 404
    send(page, save="stay")
    assert 'src="images/old-map.webp"' in Chapter.objects.get().html
    assert client.get(address).status_code == 200


def test_options_order_and_deletion_from_the_books_page(make_manuscript, staff_client):
    manuscript = make_manuscript("a")
    one, two, three = manuscript.chapters.all()
    url = contents(manuscript.pk)
    for origin in (f"/admin/shop/book/{manuscript.pk}/change/", "/admin/shop/manuscript/"):
        assert f'href="{url}' in staff_client.get(origin).text
    assert staff_client.post(url, {"free_chapters": "-1"}).context["form"].errors
    staff_client.post(url, {"free_chapters": "", "is_serial": "on"})
    assert Manuscript.objects.filter(free_chapters=None, is_serial=True).exists()
    staff_client.post(f"{editor(three)}move/", {"position": "1"})
    assert "for good" in staff_client.get(f"{editor(one)}delete/").text
    staff_client.post(f"{editor(two)}delete/")
    assert list(staff_client.get(url).context["page"]) == [three, one]


def test_a_thousand_chapters_take_no_more_queries_than_three(make_manuscript, staff_client):
    manuscript = make_manuscript("a")

    def queries(last):
        with CaptureQueriesContext(connection) as made:
            staff_client.post(f"{contents(manuscript.pk)}chapters/{last}/move/", {"position": 1})
            assert staff_client.get(contents(manuscript.pk)).context["page"][0].number == last
        return len(made)

    queries(2)
    few = queries(3)
    Chapter.objects.bulk_create(
        Chapter(manuscript=manuscript, number=n, position=n, title="More") for n in range(4, 1001)
    )
    assert queries(1000) == few


def test_a_shop_assistant_reaches_none_of_it(draft, ann, client):
    appoint_assistant(ann)
    client.force_login(ann)
    book = contents(draft.manuscript_id)
    pages = ["/admin/shop/manuscript/", book, f"{book}chapters/add/", editor(draft)]
    for url in [*pages, f"{editor(draft)}delete/"]:
        assert client.get(url).status_code == client.post(url).status_code == 403
    assert client.post(f"{editor(draft)}move/", {"position": 1}).status_code == 403
    assert "/admin/shop/manuscript/" not in client.get("/admin/").text


def back_to(page, client):
    """The page is never stored, so the browser asks for it again."""
    return client.get(page.wsgi_request.get_full_path())


@pytest.mark.parametrize(
    "mended", [{}, {"markdown": "Other."}, {"title": "1", "markdown": "It was late, and cold."}]
)
def test_back_and_save_gives_one_chapter(blank, send, staff_client, mended):
    typed = {"title": "One", "markdown": "It was late, and dark.", "state": "published"}
    send(blank, **typed, save="stay")
    first = Chapter.objects.get()
    send(back_to(blank, staff_client), **typed | mended, save="stay")
    chapter = Chapter.objects.get()
    assert (chapter.markdown, chapter.publish_at) == (
        (typed | mended)["markdown"],
        first.publish_at,
    )


def test_back_and_save_undoes_no_later_edit(blank, send, staff_client):
    send(send(blank, title="One", markdown="First.", save="stay"), markdown="Later.", save="stay")
    send(back_to(blank, staff_client), title="One", markdown="First.", save="stay")
    assert Chapter.objects.get().markdown == "Later."
    page = send(back_to(blank, staff_client), title="One", markdown="Third.", save="stay")
    assert page.context["differences"] == [("-", "Later."), ("+", "Third.")]
    send(page, save="stay")
    assert Chapter.objects.get().markdown == "Third."


def test_back_to_write_the_next_chapter_replaces_none(blank, send, staff_client):
    send(blank, title="One", markdown="It was late.", save="stay")
    send(back_to(blank, staff_client), title="Two", markdown="Morning came.", save="stay")
    assert Chapter.objects.count() == 2


def test_an_older_tab_does_not_publish_a_withdrawn_chapter(draft, send, staff_client):
    services.schedule_chapter(draft, timezone.now())
    opened = staff_client.get(editor(draft))
    services.schedule_chapter(draft, None)
    send(send(opened, markdown="Mended.", save="stay"), save="stay")
    assert Chapter.objects.values_list("markdown", "publish_at").get() == ("Mended.", None)


def test_older_options_do_not_open_paid_chapters(make_manuscript, staff_client):
    manuscript = make_manuscript("a", free=None)
    form = open_form(staff_client, contents(manuscript.pk), "free_chapters")
    Manuscript.objects.update(free_chapters=1)
    staff_client.post(contents(manuscript.pk), form | {"is_serial": "on"})
    assert Manuscript.objects.values_list("free_chapters", "is_serial").get() == (1, True)


def test_a_picture_outlasts_a_slip_and_is_added_once(blank, send, png):
    page = send(blank, title="", markdown="Text", picture=SimpleUploadedFile("map.png", png))
    page = send(page, title="One")
    assert "picture-kept" not in page.text
    send(page, save="stay")
    assert Chapter.objects.get().html.count("images/map.webp") == 1


def test_deleting_a_chapter_again_is_no_error(draft, staff_client):
    for _ in range(2):
        assert staff_client.post(f"{editor(draft)}delete/").status_code == 302
    assert not Chapter.objects.exists()
