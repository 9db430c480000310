"""The few threads in which streams use SQL, apart from those that serve pages."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections

Params = ParamSpec("Params")
Result = TypeVar("Result")

SQL_OUTAGES = (OperationalError, InterfaceError)

# Apart, so that a crowd that reconnects or catches up delays neither posts nor the end of access.
DOOR = ThreadPoolExecutor(2, "live-door")
READERS = ThreadPoolExecutor(1, "live-reader")
HUB = ThreadPoolExecutor(2, "live-hub")


async def in_thread(
    pool: ThreadPoolExecutor,
    read: Callable[Params, Result],
    *args: Params.args,
    **kwargs: Params.kwargs,
) -> Result:
    def run() -> Result:
        close_old_connections()
        return read(*args, **kwargs)

    return await asyncio.get_running_loop().run_in_executor(pool, run)
