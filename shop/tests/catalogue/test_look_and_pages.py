import random
import re

import pytest
from django.conf import settings

from shop.storefront import themes
from shop.storefront.models import Page, Storefront

DETAILS, ADD = "/admin/shop/storefront/", "/admin/shop/page/add/"


@pytest.mark.parametrize("theme", themes.THEMES)
def test_any_accent_can_be_read_on_any_theme(theme):
    chance = random.Random(theme)
    colours = [
        "",
        "#ffffff",
        "#000000",
        "#ffff00",
        "#0000ff",
        *(f"#{chance.getrandbits(24):06x}" for _ in range(40)),
    ]
    for palette in (each for colour in colours for each in themes.palettes(theme, colour)):
        for background in (palette.paper, palette.raised, palette.sunken):
            assert (
                min(
                    themes.contrast(text, background)
                    for text in (palette.accent, palette.ink, palette.muted)
                )
                >= 4.5
            )
        assert themes.contrast(palette.edge, palette.paper) >= 3


def test_contrast_is_as_wcag_defines_it():
    assert [round(themes.contrast(each, "#ffffff"), 2) for each in ("#000000", "#767676")] == [
        21,
        4.54,
    ]


def test_the_default_theme_is_the_stylesheets_own():
    css = (settings.STATICFILES_DIRS[0] / "css/bookhall.css").read_text()
    for palette in themes.palettes(themes.DEFAULT):
        assert all(f"--{name}: {colour};" in css for name, colour in palette._asdict().items())


def test_a_theme_and_an_accent_show_at_once(submit, client):
    assert "<style>" not in client.get("/").text
    submit(DETAILS, theme="harbour")
    assert "--accent:#0b5c80" in client.get("/").text  # The colour input was left as it was.
    submit(DETAILS, accent="#123456")
    assert "--accent:#123456" in client.get("/").text
    assert "Give a colour" in submit(DETAILS, accent="red;}").text
    submit(DETAILS, resets_accent="on")
    assert Storefront.objects.get().accent == ""


def test_pages_and_links_make_the_menu(submit, page, client, staff_client):
    submit(ADD, title="Events", slug="events", body="# Soon", position="2")
    submit(ADD, title="Poetry", slug="poetry", link="/books/?tags=poetry", position="1")
    submit(ADD, title="Jobs", slug="jobs", body="None.", placement="footer")
    submit(ADD, title="Plans", slug="plans", body="Secret.", placement="draft")
    home = page("/")
    assert [a.attrs["href"] for a in home.css(".shop-menu a")] == [
        "/books/?tags=poetry",
        "/pages/events/",
    ]
    assert "Jobs" in home.css_first("footer").text() and "Plans" not in home.html
    assert page("/pages/events/").css_first(".written h2").text() == "Soon"
    assert [each.get("/pages/plans/").status_code for each in (client, staff_client)] == [404, 200]
    for link in ("javascript:alert(1)", "//evil.example", "/\\evil.example"):
        assert "Give a path" in submit(ADD, title="X", slug="x", link=link).text


def test_a_page_shows_its_own_pictures_only(submit, page, picture, stored, staff_client):
    body = "![Spy](https://elsewhere.example/a.png)"
    submit(ADD, title="About", slug="about", body=body, picture=picture(), description="Our [door]")
    written = page("/pages/about/").css_first(".written")
    (image,) = written.css("img")
    assert (image.attrs["alt"], image.attrs["width"], "Spy" in written.text()) == (
        "Our [door]",
        "200",
        True,
    )
    assert re.match("/media/pages/", image.attrs["src"]) and stored()
    staff_client.post(f"/admin/shop/page/{Page.objects.get().pk}/delete/", {"post": "yes"})
    assert not stored()
