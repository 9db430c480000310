"""Moves a book's views when it is merged into another, and back when it is split off."""

from contextlib import suppress
from datetime import date
from typing import Any

from redis import RedisError

from analytics.counters.services import save_recent_views
from analytics.ranking.services import move_views
from shop.catalogue.models import Book
from shop.merges.models import Merge


def join_views(merge: Merge, kept: Book, **signal: Any) -> None:
    with suppress(RedisError):
        save_recent_views()
    views = dict(merge.book.daily_views.values_list("day", "views"))
    merge.notes["views"] = {day.isoformat(): number for day, number in views.items()}
    move_views(views, merge.book, to=kept)


def part_views(merge: Merge, kept: Book, **signal: Any) -> None:
    views = {date.fromisoformat(day): number for day, number in merge.notes["views"].items()}
    move_views(views, kept, to=merge.book)
