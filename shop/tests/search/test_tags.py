import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.connection import redis
from core.errors import Invalid
from shop.catalogue import tag_index
from shop.catalogue.editing import Edit, delete_books, delete_tags, save_books
from shop.catalogue.expression import Expression, Term
from shop.catalogue.names import read_tags
from shop.models import Book

TAGS = ["a", "b", "c", "d", "소설", "📚", "📕", "e", "é"]
terms = st.builds(Term, st.sampled_from([*TAGS, "unknown"]), st.booleans())
clauses = st.lists(terms, min_size=1, max_size=3, unique=True).map(tuple)
expressions = st.lists(clauses, max_size=4, unique=True).map(tuple).map(Expression)


def skus(text):
    ids = tag_index.match(Expression.parse(text)).ids
    return [book.sku for book in Book.objects.in_order(ids)]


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
def test_redis_and_sql_agree_with_plain_sets(db):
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
        expected = tag_index.Matches(ids, counts)
        assert tag_index._match_in_redis(expression, None, 100) == expected
        assert tag_index.match_in_sql(expression, None, 100) == expected

    agree()


def test_every_kind_of_edit_shows_at_once(make_book, drift):
    one = make_book("one", tags="sea; war")
    assert skus("sea") == ["one"]
    make_book("two", tags="sea")
    assert skus("sea,-war") == ["two"]
    make_book("two", tags="war")
    assert skus("war") == ["one", "two"]
    make_book("two", tags="war", is_listed=False)
    assert tag_index.match(Expression()).ids == [one.pk]
    delete_tags(["war"])
    assert skus("-war") == ["one"]
    delete_books([one.pk])
    assert tag_index.match(Expression()).ids == []
    assert drift() == []


@pytest.mark.parametrize("lost", ["shop:tagged:sea", "shop:listed", "shop:tag-sizes"])
def test_a_lost_key_is_rebuilt_unasked(make_book, lost):
    make_book("one", tags="sea")
    skus("sea")
    assert redis().delete(lost) == 1
    assert skus("sea") == ["one"]
    assert redis().exists(lost)


def test_made_up_tags_leave_nothing_in_redis(make_book):
    make_book("one", tags="sea")
    skus("sea")
    before = set(redis().keys())
    assert skus("nonsense|sea,-drivel") == ["one"]
    assert set(redis().keys()) == before
