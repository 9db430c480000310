import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Invalid
from core.redis.client import redis
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.names import read_tags
from shop.catalogue.services import delete_books, delete_tags, save_books
from shop.catalogue.tag_expression import Expression, Term
from shop.search import bitmaps
from shop.search import index as search_index
from shop.search.current import current_index

TAGS = ["a", "b", "c", "d", "소설", "📚", "📕", "e", "é"]
terms = st.builds(Term, st.sampled_from([*TAGS, "unknown"]), st.booleans())
clauses = st.lists(terms, min_size=1, max_size=3, unique=True).map(tuple)
expressions = st.lists(clauses, max_size=4, unique=True).map(tuple).map(Expression)


def test_or_binds_tighter_than_and():
    assert Expression.parse("Fantasy, horror|Young Adult ,-romance,,|").clauses == (
        (Term("fantasy"),),
        (Term("horror"), Term("young-adult")),
        (Term("romance", negated=True),),
    )


@given(expressions)
def test_an_expression_survives_its_address(expression):
    assert Expression.parse(str(expression)) == expression


def test_too_many_tags_are_refused():
    with pytest.raises(Invalid, match="at most 40"):
        Expression.parse(",".join(map(str, range(41))))


@pytest.mark.main_flow
def test_redis_and_the_index_agree_with_plain_sets(db, monkeypatch):
    monkeypatch.setattr(search_index, "COMMON", 10)  # So that some tags are rare.
    chance = random.Random(1)
    # Early books have more tags, so that bitmaps differ in length.
    tags = {f"s{n}": set(chance.sample(TAGS[: 9 - n // 10], 2)) for n in range(70)}
    save_books(
        [
            Edit(sku, {"title": sku, "is_listed": n % 7 > 0}, tags=read_tags(";".join(tags[sku])))
            for n, sku in enumerate(tags)
        ]
    )
    listed = {book.pk: tags[book.sku] for book in Book.objects.listed().order_by("pk")}

    @given(expressions)
    def agree(expression):
        ids = [
            pk
            for pk, has in listed.items()
            if all(any((t.slug in has) != t.negated for t in c) for c in expression.clauses)
        ]
        counts = {tag: n for tag in TAGS if (n := sum(tag in listed[pk] for pk in ids))}
        index = current_index()
        for evaluate in (bitmaps.in_redis, bitmaps.in_process):
            books = evaluate(index, expression)
            assert np.flatnonzero(books).tolist() == ids
            assert {facet.slug: facet.books for facet in index.tags.facets(books, 100)} == counts
        assert index.tags.slugs_of(ids) == {pk: sorted(listed[pk]) for pk in ids}

    agree()


def test_every_kind_of_edit_shows_at_once(make_book, skus, drift):
    one = make_book("one", tags="sea; war")
    assert skus(tags="sea") == ["one"]
    make_book("two", tags="sea")
    assert skus(tags="sea,-war") == ["two"]
    make_book("two", tags="war")
    assert skus(tags="war") == ["one", "two"]
    make_book("two", tags="war", is_listed=False)
    assert skus() == ["one"]
    delete_tags(["war"])
    assert skus(tags="-war") == ["one"]
    delete_books([one.pk])
    assert skus() == []
    assert drift() == []


@pytest.mark.parametrize("lost", ["shop:tagged:sea", "shop:listed"])
def test_a_lost_key_is_rebuilt_unasked(make_book, skus, lost):
    make_book("one", tags="sea")
    skus(tags="sea")
    assert redis().delete(lost) == 1
    assert skus(tags="sea") == ["one"]
    assert redis().exists(lost)


def test_made_up_tags_leave_nothing_in_redis(make_book, skus):
    make_book("one", tags="sea")
    skus(tags="sea")
    before = set(redis().keys())
    assert skus(tags="nonsense|sea,-drivel") == ["one"]
    assert set(redis().keys()) == before


def test_repair_finds_a_wrong_bitmap(make_book, skus, drift):
    book = make_book("one", tags="sea")
    skus(tags="sea")
    redis().setbit("shop:tagged:sea", book.pk, 0)
    assert drift() == ["shop:tagged:sea"]
