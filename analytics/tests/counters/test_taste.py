import pytest

from analytics.counters import services, taste
from analytics.counters.models import Taste
from core.redis.client import redis
from project.privacy.services import delete_members
from shop.catalogue.models import Tag
from shop.catalogue.services import merge_labels


def weights(member):
    return {
        Tag.objects.get(pk=tag).slug: weight for tag, weight in taste.tag_weights(member.pk).items()
    }


def test_a_first_click_shows_at_once_and_outlives_redis(make_book, ann, bob, client):
    a, b = make_book("a", tags="sea; war"), make_book("b", tags="sea")
    client.force_login(ann)
    client.get("/books/a/")
    assert weights(ann) == {"sea": 1, "war": 1}
    taste.flush()
    for sku in "ab":
        client.get(f"/books/{sku}/")
    assert weights(ann) == {"sea": 2, "war": 1}
    taste.flush()
    assert not list(taste.UNSAVED.existing())
    redis().flushall()
    assert (weights(ann), weights(bob)) == ({"sea": 2, "war": 1}, {})
    assert taste.recently_viewed(ann.pk) == [b.pk, a.pk]


def test_taste_fades(make_book, ann, at):
    services.count_view(make_book("a", tags="sea"), f"m{ann.pk}")
    taste.flush()
    at("2030-01-31 12:00")
    services.count_view(make_book("b", tags="war"), f"m{ann.pk}")
    assert weights(ann) == pytest.approx({"war": 1, "sea": 0.5})
    at("2031-01-01 12:00")
    assert weights(ann) == {}


def test_a_full_taste_still_learns(make_book, ann, at, monkeypatch):
    monkeypatch.setattr(taste, "MAX_TAGS", 2)
    for sku, tags in [("a", "sea; war"), ("b", "sea; war"), ("c", "sea"), ("d", "art")]:
        services.count_view(make_book(sku, tags=tags), f"m{ann.pk}")
    assert weights(ann) == {"sea": 3, "art": 1}


def test_taste_goes_with_its_member(make_book, ann):
    services.count_view(make_book("a", tags="sea"), f"m{ann.pk}")
    taste.flush()
    services.count_view(make_book("b", tags="war"), f"m{ann.pk}")
    delete_members([ann.pk])
    assert (taste.tag_weights(ann.pk), taste.recently_viewed(ann.pk)) == ({}, [])
    taste.flush()
    assert not Taste.objects.exists() and not redis().exists(taste.PENDING.name())


@pytest.mark.main_flow
def test_taste_follows_tags_that_are_merged(make_book, ann):
    for sku, tags in (("a", "sf"), ("b", "sci-fi"), ("c", "sea")):
        services.count_view(make_book(sku, tags=tags), f"m{ann.pk}")
    taste.flush()
    tag = {tag.slug: tag for tag in Tag.objects.all()}
    merge_labels(tag["sf"], [tag["sci-fi"].pk])
    assert taste.tag_weights(ann.pk) == pytest.approx({tag["sf"].pk: 2, tag["sea"].pk: 1}, abs=0.01)
