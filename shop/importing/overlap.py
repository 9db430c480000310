"""Reads the next rows of a file while the database is busy saving the last ones."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from threading import Event
from typing import Any, TypeVar

from django.db import connection

Item = TypeVar("Item")

# A shorter statement is answered too soon for a second thread to be of use.
LONG_STATEMENT = 10_000


@contextmanager
def reading_ahead(items: Iterator[Item], limit: int) -> Iterator[Iterator[Item]]:
    """The same items in the same order. Making one must not use the database.

    A thread that ran freely would only take turns with the caller, and be done before the
    database began. This one runs only while the caller waits for a long statement.
    """
    ready: deque[Item] = deque()

    def read_until(answered: Event) -> None:
        for item in islice(items, limit - len(ready)):
            ready.append(item)
            if answered.is_set():
                return

    def meanwhile(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if len(sql) < LONG_STATEMENT:
            return execute(sql, *rest)
        reading = pool.submit(read_until, answered := Event())
        try:
            return execute(sql, *rest)
        finally:
            answered.set()
            reading.result()

    def in_order() -> Iterator[Item]:
        while True:
            ready.extend(() if ready else islice(items, 1))
            if not ready:
                return
            yield ready.popleft()

    with ThreadPoolExecutor(1) as pool, connection.execute_wrapper(meanwhile):
        yield in_order()
