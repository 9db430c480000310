import pytest

from shop.catalogue.expression import Expression
from shop.models import Book
from shop.search.finding import find
from shop.search.sorting import Sort


@pytest.fixture
def skus(db):
    """What the index proposes, before SQL has left out whatever is not listed."""

    def found(text="", tags="", sort=Sort.RELEVANCE):
        ids = find(text, Expression.parse(tags)).ids(Sort(sort), slice(None))
        known = dict(Book.objects.values_list("pk", "sku"))
        return [known.get(pk) for pk in ids]

    return found
