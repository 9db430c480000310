from io import StringIO

import pytest
from django.core.management import call_command

from accounts.models import Member
from analytics.counters import tallies
from analytics.counters.models import DailyViews, MissedSearch, Tally
from analytics.logs.files import OWN_HOST, log_folder
from core.errors import Conflict
from messenger.conversations.models import Conversation
from project.demo import traffic
from project.demo.services import fill_empty_site
from shop.catalogue.models import Author, Book, Edition, Tag
from shop.catalogue.stock import adjust_stock
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.services import set_chapter_options
from social.graph.models import Follow
from social.recommendations import books, training
from social.shelves.models import Entry, Review, Shelf

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def own_analytics_folder(settings, tmp_path):
    settings.ANALYTICS_FOLDER = tmp_path / "analytics"


@pytest.fixture
def few_days(monkeypatch):
    """Simulating two months of visits takes most of the time to fill the demo."""
    monkeypatch.setattr(traffic, "DAYS", 3)


def remove():
    call_command("remove_demo", stdout=(said := StringIO()))
    return said.getvalue()


@pytest.mark.main_flow
def test_the_demo_brings_the_site_to_life_and_goes_without_a_trace(db, client, drift):
    assert fill_empty_site()
    assert Book.objects.exclude(description="").exclude(editions__price=None).count() == 150
    assert not any(member.has_usable_password() for member in Member.objects.all())
    form = {"username": "new", "email": "new@example.org", "password1": "a-long-enough-phrase"}
    home = client.post("/accounts/signup/", form, follow=True)
    ranking = section(home, "ranking")["ranking"]
    assert ranking.is_today and ranking.places and section(home, "people")["suggestions"]
    assert client.get("/messages/").context["summaries"]
    client.post("/people/demo-jo/follow/")
    assert "True about sisters" in client.get("/feed/").text
    training.refresh_model()
    assert books.also_liked(Book.objects.get(sku="demo-dracula"), 6)

    remove()
    assert not list(log_folder(OWN_HOST).iterdir())
    for model in (
        Book,
        Chapter,
        Author,
        Tag,
        Follow,
        Entry,
        Shelf,
        Review,
        Conversation,
        DailyViews,
        Tally,
        MissedSearch,
    ):
        assert not model.objects.exists(), model
    assert (Member.objects.get().username, drift()) == ("new", [])
    assert not section(client.get("/"), "ranking")["ranking"].places


def section(home, kind):
    return next(found for each, found in home.context["sections"] if each.kind == kind)


def test_real_views_outlast_the_simulated_ones(db, client):
    fill_empty_site()
    client.get("/", headers={"User-Agent": traffic.AGENT})
    tallies.flush()
    remove()
    assert set(Tally.objects.values_list("kind", "raw", "unique")) == {("page", 1, 1)}


def test_only_an_empty_site_is_filled(make_book):
    make_book("own")
    assert not fill_empty_site()
    assert (Book.objects.count(), Member.objects.count()) == (1, 0)


def test_a_removed_demo_stays_away(db, few_days):
    fill_empty_site()
    remove()
    assert not fill_empty_site()
    with pytest.raises(Conflict, match="no demo"):
        remove()


def test_removal_keeps_what_is_the_owners(make_book, make_member, make_order, tmp_path, few_days):
    fill_empty_site()
    make_book("own", authors="Jane Austen", tags="romance")
    (tmp_path / "own.csv").write_text("title,author\nMoby-Dick,Herman Melville\n")
    call_command("import_books", tmp_path / "own.csv", stdout=StringIO())
    order = make_order({Book.objects.get(title="Frankenstein"): 1}, member=make_member("buyer"))
    delivered = Edition.objects.get(sku="demo-odyssey")
    adjust_stock(delivered, 12, "delivery", key="k", by=make_member("clerk"))

    assert "demo-moby-dick" in remove()
    assert {book.sku for book in Book.objects.all()} == {"own", "demo-moby-dick", "demo-odyssey"}
    assert Book.objects.get(tags__slug="romance", authors__name="Jane Austen").sku == "own"
    assert order.lines.get().title == "Frankenstein"


def test_the_serials_can_be_read_at_once_and_stay_if_edited_or_bought(
    buy_ebook, make_member, few_days
):
    fill_empty_site()
    running, *sold = Manuscript.objects.order_by("pk")
    assert running.is_serial
    assert [(c.is_free, c.is_published) for c in running.chapters.all()] == [
        *[(True, True)] * 3,
        (True, False),
    ]
    for manuscript in sold:
        assert manuscript.book.sells_ebook
        assert [c.is_free for c in manuscript.chapters.published()] == [True, False, False]
    assert all(chapter.words > 400 for chapter in Chapter.objects.all())

    set_chapter_options(running.book, free_chapters=2, is_serial=True)
    buy_ebook(make_member("buyer"), sold[0].book)
    remove()
    assert set(Book.objects.all()) == {running.book, sold[0].book}
    assert Chapter.objects.count() == 7
