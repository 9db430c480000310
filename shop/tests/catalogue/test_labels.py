import pytest

from shop.catalogue import services, signals
from shop.catalogue.models import Author, Book, Publisher, Series, Tag


def found(api, query):
    return sorted(item["sku"] for item in api()("GET", f"/books?{query}").json()["items"])


def form_of(row):
    return f"/admin/shop/{row._meta.model_name}/{row.pk}/change/"


@pytest.fixture
def merge(staff_client):
    def all_into(kept):
        model = type(kept)
        path = f"/admin/shop/{model._meta.model_name}/"
        rows = model.objects.exclude(name="Bystander")
        chosen = {"action": "merge", "_selected_action": [row.pk for row in rows]}
        assert "Choose the name to keep" in staff_client.post(path, chosen).text
        assert rows.count() > 1
        staff_client.post(path, {**chosen, "keep": kept.pk})
        assert list(rows.all()) == [kept]

    return all_into


@pytest.mark.parametrize("name", ["Mark Twain", "SAM CLEMENS"])
def test_renaming_an_author_rewrites_bylines(make_book, submit, api, drift, name):
    make_book("a", authors="First; Sam Clemens; Last")
    assert found(api, "q=clemens") == ["a"]
    submit(form_of(Author.objects.get(name="Sam Clemens")), name=name)
    assert Book.objects.get().byline == f"First, {name}, Last"
    assert (found(api, f"q={name}"), drift()) == (["a"], [])


def test_a_renamed_series_is_found_by_its_new_name(make_book, submit, api):
    book = make_book("a", series="Wizards")
    assert found(api, "q=wizards") == ["a"]
    submit(form_of(book.series), name="Earthsea")
    assert (found(api, "q=earthsea"), found(api, "q=wizards")) == (["a"], [])


def test_a_renamed_tag_takes_its_books_along(make_book, submit, api, drift):
    make_book("a", tags="nautical")
    assert (found(api, "tags=nautical"), found(api, "tags=the-ocean")) == (["a"], [])
    assert found(api, "q=nautical") == ["a"]
    submit(form_of(Tag.objects.get()), name="The Ocean")
    assert (found(api, "tags=nautical"), found(api, "tags=the-ocean")) == ([], ["a"])
    assert (found(api, "q=nautical"), found(api, "q=ocean"), drift()) == ([], ["a"], [])


@pytest.mark.main_flow
def test_a_tags_old_addresses_lead_to_it_until_they_are_taken_again(make_book, client):
    def leads_to(slug):
        response = client.get(f"/tags/{slug}/?page=1", follow=True)
        return response.status_code == 200 and response.request["PATH_INFO"].split("/")[2]

    make_book("a", tags="nautical; sea")
    nautical, sea = Tag.objects.order_by("slug")
    for name in ("Naval", "Nautical", "Ships"):
        services.rename_label(nautical, name)
    assert client.get("/tags/Naval/?page=2").url == "/tags/ships/?page=2"
    services.merge_labels(sea, [nautical.pk])
    assert [leads_to(slug) for slug in ("nautical", "naval", "ships")] == ["sea"] * 3
    make_book("b", tags="naval")
    assert leads_to("naval") == "naval"


def test_an_old_address_does_not_name_a_tag_that_is_only_on_unlisted_books(make_book, client):
    make_book("a", tags="old", is_listed=False)
    services.rename_label(Tag.objects.get(), "Secret")
    assert client.get("/tags/old/").status_code == 404


@pytest.mark.parametrize("model", [Author, Series, Publisher])
def test_the_indexes_hear_of_each_book_whose_names_change(make_book, monkeypatch, model):
    for sku in "ab":
        make_book(sku, authors=sku, series=sku, publisher=sku)
    heard = []
    monkeypatch.setattr(
        signals.books_saved, "send", lambda _, changes: heard.extend(filter(None, changes))
    )
    first, second = model.objects.order_by("name")
    services.rename_label(first, "New")
    services.merge_labels(first, [second.pk])
    assert [change.book.sku for change in heard] == ["a", "b"]


@pytest.mark.parametrize(("name", "reason"), [("ANN", "merge them"), ("X; Y", "one name")])
def test_a_name_that_cannot_be_is_explained(make_book, submit, name, reason):
    make_book("a", authors="Ann; Bob")
    assert reason in submit(form_of(Author.objects.get(name="Bob")), name=name).text
    assert Book.objects.get().byline == "Ann, Bob"


def test_merged_authors_are_credited_once_in_their_place(make_book, merge, api):
    make_book("a", authors="Clemens; Bystander; Twain")
    make_book("b", authors="Bystander; Clemens")
    assert found(api, "q=twain") == ["a"]
    merge(Author.objects.get(name="Twain"))
    assert [b.byline for b in Book.objects.order_by("sku")] == [
        "Twain, Bystander",
        "Bystander, Twain",
    ]
    assert found(api, "q=twain") == ["a", "b"]


@pytest.mark.main_flow
def test_merged_tags_keep_every_book(make_book, merge, api, drift):
    for sku, tags in {"a": "sf; scifi", "b": "scifi; space", "c": "sf", "d": "Bystander"}.items():
        make_book(sku, tags=tags)
    assert (found(api, "tags=sf"), found(api, "tags=scifi")) == (["a", "c"], ["a", "b"])
    merge(Tag.objects.get(slug="sf"))
    assert (found(api, "tags=sf"), found(api, "tags=scifi"), drift()) == (["a", "b", "c"], [], [])


@pytest.mark.parametrize("model", [Series, Publisher])
def test_merged_series_and_publishers_keep_every_book(make_book, merge, api, model):
    field = model._meta.model_name
    for sku, name in {"a": "Oz", "b": "Land of Oz", "c": "Bystander"}.items():
        make_book(sku, series_position=2, **{field: name})
    merge(model.objects.get(name="Oz"))
    books = [api()("GET", f"/books/{sku}").json() for sku in "abc"]
    assert [book[field] for book in books] == ["Oz", "Oz", "Bystander"]
    assert books[1]["series_position"] == 2


@pytest.mark.parametrize("kind", ["author", "series", "publisher", "tag"])
def test_a_count_of_books_leads_to_them(make_book, staff_client, client, page, kind):
    for sku in "ab":
        make_book(sku, authors="X", series="X", publisher="X", tags="x")
    make_book("c", authors="")
    client.cookies = staff_client.cookies
    count = page(f"/admin/shop/{kind}/?o=2").css_first(".field-book_count a")
    assert (count.text(), len(page(count.attrs["href"]).css(".field-sku"))) == ("2", 2)
