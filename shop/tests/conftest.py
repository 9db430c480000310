from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books


@pytest.fixture
def add_edition(db):
    """add_edition(book, "kim-used", condition="good")"""

    def add(book, sku, **values):
        values = {"price": Decimal("6.00"), "stock": 1, **values}
        return save_books([Edit(sku, values, work=book.sku)])[0].edition

    return add


@pytest.fixture
def next_month():
    return timezone.localdate() + timedelta(days=30)


@pytest.fixture
def travel(monkeypatch):
    """travel(days=3) moves the clock on."""

    def move(**passed):
        then = timezone.now() + timedelta(**passed)
        monkeypatch.setattr(timezone, "now", lambda: then)

    return move
