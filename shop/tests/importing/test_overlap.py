from threading import get_ident

import pytest
from django.db import connection

from shop.importing.overlap import LONG_STATEMENT, reading_ahead


def run_long_statement():
    with connection.cursor() as cursor:
        cursor.execute("SELECT" + " " * LONG_STATEMENT + "1")


def test_items_are_made_ahead_within_the_limit_and_come_in_order(db):
    makers, taken = [], []
    with reading_ahead((makers.append(get_ident()) or n for n in range(50)), 3) as items:
        for item in items:
            taken.append(item)
            run_long_statement()
            assert len(makers) <= len(taken) + 3
    assert taken == list(range(50)) and len(set(makers)) == 2


def test_a_failure_while_reading_ahead_is_not_taken_for_the_end(db):
    with pytest.raises(ZeroDivisionError), reading_ahead((1 / n for n in (1, 0)), 3) as items:
        for _item in items:
            run_long_statement()
