"""Checks of where the data is kept: folders, the database, Redis and backups."""

import shutil
import tempfile
import time
from collections.abc import Iterator

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.template.defaultfilters import filesizeformat
from django.utils.timesince import timesince

from core import hold
from core.connection import redis
from core.sql import fetch
from project.backups import latest
from project.doctor.verdicts import Verdict, advice, fine, problem

LITTLE_ROOM = 1024**3
NEARLY_FULL = 0.9
CLOCK_SECONDS = 5


def folders() -> Iterator[Verdict]:
    for folder in dict.fromkeys([settings.HOME.path, settings.HOME.shared]):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield problem(f"{folder} cannot be written: {error.strerror}.", "Make it this user's.")
            continue
        free = shutil.disk_usage(folder).free
        found = f"{folder} has {filesizeformat(free)} free."
        yield fine(found) if free >= LITTLE_ROOM else problem(found, "Make room on that disk.")


def database() -> Iterator[Verdict]:
    connection.ensure_connection()
    found = f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}."
    if connection.vendor == "sqlite":
        yield advice(found, "Go live on MySQL: `bookhall up --mysql` moves the data across.")
    else:
        yield fine(found)
        yield from _mysql_options()
    loader = MigrationExecutor(connection).loader
    applied, known = set(loader.applied_migrations), set(loader.graph.nodes)
    if applied - known:
        yield problem("A later version of Bookhall has migrated it.", "Upgrade this machine.")
    elif known - applied:
        yield advice(f"{len(known - applied)} migrations are waiting.", "`bookhall up` runs them.")


def _mysql_options() -> Iterator[Verdict]:
    [(characters, flushing)] = fetch(
        "SELECT @@character_set_database, @@innodb_flush_log_at_trx_commit"
    )
    if characters != "utf8mb4":
        yield problem(
            f"Its character set is {characters}, which cannot hold every title and message.",
            "Make a database with CHARACTER SET utf8mb4, and restore a backup into it.",
        )
    if flushing != 1:
        yield problem(
            "A power cut can lose orders that were confirmed.",
            "Set innodb_flush_log_at_trx_commit = 1 on the server.",
        )


def redis_server() -> Iterator[Verdict]:
    """Reads INFO, since hosted servers often refuse CONFIG."""
    info = redis().info()
    version, used, most = info["redis_version"], info["used_memory"], info["maxmemory"]
    if int(str(version).partition(".")[0]) < 7:
        yield problem(f"Version {version} is too old.", "Use Redis 7.0 or later.")
        return
    found = f"Version {version}, holding {filesizeformat(used)}."
    if not most:
        yield advice(f"{found} It has no limit.", "Set maxmemory, to 1gb or more.")
    elif used > NEARLY_FULL * most:
        limit = "BOOKHALL_REDIS_MB" if settings.HOME.has_private_redis else "maxmemory"
        yield problem(f"{found} Its limit is {filesizeformat(most)}.", f"Raise {limit}.")
    else:
        yield fine(found)
    if (policy := info["maxmemory_policy"]) != "noeviction":
        yield problem(
            f"Its policy, {policy}, throws away sessions and carts.",
            "Set maxmemory-policy noeviction.",
        )
    if not info["aof_enabled"]:
        yield problem("A restart would sign members out and empty carts.", "Set appendonly yes.")
    if (apart := abs(redis().time()[0] - time.time())) > CLOCK_SECONDS:
        yield problem(f"Its clock and this one are {apart:.0f} s apart.", "Run NTP on both.")


def backups() -> Iterator[Verdict]:
    if (at := latest.taken_at()) is None:
        yield advice("No backup is on record.", "Run `bookhall backup FILE` every night.")
    elif latest.is_overdue(at):
        remedy = "Run `bookhall backup FILE`, and see why the nightly one has stopped."
        yield problem(f"The last backup is {timesince(at)} old.", remedy)
    else:
        yield fine(f"The last backup is {timesince(at)} old.")
    if hold.is_on():
        yield (problem if settings.SITE_URL else advice)(
            "Since the restore, mail and refunds are on hold.",
            "If this is now the live shop, run `bookhall release`.",
        )
