"""Starts one of the site's Python processes as a fork, so that all share the code in memory.

Django, the apps and their libraries take 150 MB, which each of five processes would hold again.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

import psutil
from django.db import connections
from django.urls import reverse
from setproctitle import setproctitle

from project.launcher.service import Service
from project.logs import PROCESS_NAME

# What several of the processes would import later, each for itself.
SHARED_MODULES = [
    *("celery.bin.celery", "celery.apps.beat", "celery.apps.worker", "celery.backends.redis"),
    *("celery.worker.components", "kombu.transport.redis", "project.doctor", "project.worker"),
]


class Fork:
    """Returns once the child has a process group of its own, and works in the home."""

    def __init__(self, enter: Callable[[], None], run: Callable[[], None]) -> None:
        reader, writer = os.pipe()

        def child() -> None:
            enter()
            os.close(reader)
            os.close(writer)
            run()

        # Not `os.fork`, since Celery resets its connections in a child of `multiprocessing`.
        self._process = multiprocessing.get_context("fork").Process(target=child)
        self._process.start()
        self.pid = self._process.pid or 0
        os.close(writer)
        os.read(reader, 1)
        os.close(reader)

    def poll(self) -> int | None:
        return self._process.exitcode


class PythonService(Service):
    """Its `command` is a module and its arguments, as after `python -m`."""

    def launch(self) -> Fork:
        for name in SHARED_MODULES:
            import_module(name)
        reverse("home")  # Loads every page, and builds the tables of routes.
        connections.close_all()
        gc.freeze()  # A collection writes to every object that it visits, and so copies its page.
        return Fork(self._detach, self.run)

    def _detach(self) -> None:
        os.setsid()
        os.chdir(self.home.run)
        os.environ[PROCESS_NAME] = self.name
        setproctitle(f"bookhall {self.name}")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        # The parent's locks must end with the parent. The numbers stay taken, for their owners.
        with open(os.devnull) as nothing:  # noqa: PTH123
            for file in psutil.Process().open_files():
                if file.fd > 2:
                    os.dup2(nothing.fileno(), file.fd, inheritable=False)
            os.dup2(nothing.fileno(), 0)
        sys.stdin = os.fdopen(0)  # uvicorn hands it on by its number.
        if self.logs_to_file:
            with self.log_file.open("ab") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)

    def run(self) -> None:
        sys.argv = self.command()
        with suppress(KeyboardInterrupt):
            runpy.run_module(sys.argv[0], run_name="__main__")
