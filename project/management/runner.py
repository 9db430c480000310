"""Runs a management command with the servers it needs."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import django
from django.core.management import execute_from_command_line, get_commands
from django.core.management.base import BaseCommand
from django.db import OperationalError, connections
from redis import RedisError

from core.errors import Refusal
from project.backups.upgrades import copy_before_migrating, upgrade_home
from project.celery import LONG_QUEUE, app
from project.home import ASSETS, IS_CHECKOUT, WANTS_MYSQL, Home
from project.launcher.processes import Worker
from project.launcher.servers import private_servers
from project.launcher.service import stop

NEED_NO_SERVERS = {
    *("up", "check", "collectstatic", "findstatic", "diffsettings"),
    *("makemessages", "compilemessages", "sendtestemail", "startapp"),
    "doctor",  # Starts them itself, to say what is wrong if it cannot.
    "restore",  # Starts them itself, once it knows that the archive and the home will do.
    "ship_logs",  # Runs on other machines, and waits for Redis by itself.
}
LEAVE_SCHEMA_ALONE = {
    *("migrate", "makemigrations", "showmigrations", "sqlmigrate", "squashmigrations", "dbshell"),
    *("collect_logs", "backup"),
}


def run_command(arguments: list[str]) -> None:
    name = arguments[0]
    home = _open_home(wants_mysql=name in ("up", "restore") and "--mysql" in arguments)
    django.setup()
    if not get_commands().get(name, "django.").startswith("django."):
        # The checks load every page, which takes a second, and some need the database.
        BaseCommand.requires_system_checks = []
    asks_for_help = not {"-h", "--help"}.isdisjoint(arguments)
    try:
        with ExitStack() as stack:
            if name in get_commands() and name not in NEED_NO_SERVERS and not asks_for_help:
                home.require_whole()
                stack.enter_context(private_servers(home))
                stack.callback(connections.close_all)
                if name not in LEAVE_SCHEMA_ALONE:
                    upgrade_home(home)
                if name == "migrate":
                    stack.enter_context(copy_before_migrating(home))
                if "--celery" in arguments:
                    stack.enter_context(_temporary_worker(home))
            execute_from_command_line(["bookhall", *arguments])
    except OperationalError as error:
        raise Refusal(f"The database cannot be used: {error.args[-1]}") from error
    except RedisError as error:
        raise Refusal(f"Redis cannot be used: {error}") from error


def _open_home(*, wants_mysql: bool) -> Home:
    home = Home.find()
    if wants_mysql:
        if os.environ.get("DATABASE_URL"):
            raise Refusal("--mysql starts a private MariaDB, but DATABASE_URL names a database.")
        os.environ[WANTS_MYSQL] = "1"
    if home.needs_mysql_driver and not find_spec("MySQLdb"):
        remedy = (
            "scripts/run --mysql" if IS_CHECKOUT else f"{sys.executable} -m pip install mysqlclient"
        )
        raise Refusal(f"MySQL needs the mysqlclient package. To install:\n\n    {remedy}\n")
    if IS_CHECKOUT:
        # Child processes start in the home, and the checkout may not be installed.
        paths = [str(ASSETS), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return home


@contextmanager
def _temporary_worker(home: Home) -> Iterator[None]:
    """Starts a Celery worker for the length of a command, unless one is there already."""
    worker = Worker(home, f"worker-for-{os.getpid()}")
    worker.logs_to_file, worker.log_file = True, home.logs / "worker.log"
    try:
        if not Worker(home).is_running() and not _has_worker_for_long_tasks():
            worker.start()
        yield
    finally:
        stop([worker])


def _has_worker_for_long_tasks() -> bool:
    workers = app.control.inspect(timeout=1).active_queues() or {}
    return any(queue["name"] == LONG_QUEUE for queues in workers.values() for queue in queues)


class CommandWithMysqlOption(BaseCommand):
    """For a command that can put the home on a private MariaDB, and starts the servers itself."""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        # --mysql is read before settings load, by its full name.
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--mysql", action="store_true", help="use a private MariaDB, from now on"
        )
