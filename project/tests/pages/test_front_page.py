from datetime import timedelta

import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from core.tests.browser_forms import open_form
from project.front_page.models import Section, usual_sections
from shop.shipping.models import ShippingRate

LIST = "/admin/project/section/"
ADD = f"{LIST}add/"


def headings(html):
    return [
        each.text(strip=True)
        for each in LexborHTMLParser(html).css("main > section:not([hidden]) :is(h1, h2)")
    ]


@pytest.mark.parametrize(
    ("pickup", "ships", "promise"),
    [
        (True, False, "and collect at the shop"),
        (False, True, "and we ship it."),
        (True, True, "or you collect it"),
        (False, False, ""),
    ],
)
def test_the_usual_page_promises_only_what_the_shop_does(
    make_book, shipping_shop, set_shop, page, pickup, ships, promise
):
    make_book("a")
    set_shop(offers_pickup=pickup)
    page("/")
    if not ships:
        ShippingRate.objects.all().delete()
    said = page("/").css_first(".hero p").text()
    assert promise in said and ("Order here" in said) == bool(promise)


def test_the_first_section_joins_the_usual_ones(make_book, submit, client):
    make_book("a", tags="sea"), make_book("b")
    make_book("c", release_date=timezone.localdate() + timedelta(days=9))
    before = headings(client.get("/").text)
    submit(ADD, kind="tags", tags="Sea", title="At sea")
    submit(ADD, kind="forthcoming", position="16")
    submit(ADD, kind="text", text="**Closed** on Monday.", title="Hours", position="99")
    shown = client.get("/").text
    assert headings(shown) == [before[0], "At sea", "Coming soon", *before[1:], "Hours"]
    shelves = LexborHTMLParser(shown).css("main .shelf")
    assert [[a.attrs["href"] for a in each.css("a")] for each in shelves[:2]] == [
        ["/books/a/"],
        ["/books/c/"],
    ]
    assert "There is no tag" in submit(ADD, kind="tags", tags="see").text
    assert Section.objects.count() == len(usual_sections()) + 3


def test_a_preview_shows_what_is_typed_and_saves_nothing(
    make_book, staff_client, client, submit, picture, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    make_book("a")
    for _ in "12":
        staff_client.post(LIST, {"_start": ""})
    before = headings(client.get("/").text)
    change = f"{LIST}{Section.objects.get(kind='headline').pk}/change/"
    shown = submit(change, title="Quill", upload=picture(), _preview="")
    assert headings(shown.text)[0] == "Quill" and "data:image/webp" in shown.text
    moved = staff_client.post(
        LIST, open_form(staff_client, LIST) | {"form-0-position": "99", "_preview": ""}
    )
    assert headings(moved.text)[-len(before) :] == [*before[1:], before[0]]
    assert headings(client.get("/").text) == before and not [*tmp_path.rglob("*.webp")]
    submit(change, title="Quill", upload=picture())
    assert "/media/pages/section" in client.get("/").text


def test_a_page_without_a_headline_still_has_a_title(page):
    Section.objects.create(kind="text", text="Hello.")
    assert [each.text() for each in page("/").css("h1")] == ["Bookhall"]
