"""The checks of `bookhall doctor`. They change nothing."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import Any

import kombu.exceptions
from celery import current_app, shared_task
from celery.signals import beat_init
from celery.worker.control import inspect_command
from django.conf import settings
from django.core import checks
from django.db import Error as DatabaseError
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from django.template.defaultfilters import filesizeformat
from django.utils.crypto import salted_hmac
from django.utils.timesince import timesince
from redis import RedisError

from accounts import mail as accounts_mail
from accounts import owner
from accounts.models import Mail, Member
from analytics.logs import queue
from core import hold
from core.db import fetch
from core.errors import Refusal
from core.outbox import PendingEvent
from core.redis.client import redis
from core.redis.keys import Expiring
from core.stored_settings import StoredSetting
from project.backups import backup
from project.launcher.servers import private_servers
from project.launcher.service import Service
from shop.storefront.queries import stripe_keys


class Level(StrEnum):
    OK = "ok"
    ADVICE = "advice"  # The site works, but is not ready to go live.
    PROBLEM = "PROBLEM"


@dataclass(frozen=True)
class Result:
    level: Level
    found: str
    remedy: str = ""


def ok(found: str) -> Result:
    return Result(Level.OK, found)


def advice(found: str, remedy: str) -> Result:
    return Result(Level.ADVICE, found, remedy)


def problem(found: str, remedy: str) -> Result:
    return Result(Level.PROBLEM, found, remedy)


MIN_FREE_BYTES = 1024**3
NEARLY_FULL = 0.9
MAX_CLOCK_SKEW_SECONDS = 5


def check_folders() -> Iterator[Result]:
    for folder in dict.fromkeys([settings.HOME.path, settings.HOME.shared]):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield problem(f"{folder} cannot be written: {error.strerror}.", "Make it this user's.")
            continue
        free = shutil.disk_usage(folder).free
        found = f"{folder} has {filesizeformat(free)} free."
        yield ok(found) if free >= MIN_FREE_BYTES else problem(found, "Make room on that disk.")


def check_database() -> Iterator[Result]:
    connection.ensure_connection()
    found = f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}."
    if connection.vendor == "sqlite":
        yield advice(found, "Go live on MySQL: `bookhall up --mysql` moves the data across.")
    else:
        yield ok(found)
        yield from _mysql_options()
    loader = MigrationExecutor(connection).loader
    applied, known = set(loader.applied_migrations), set(loader.graph.nodes)
    if applied - known:
        yield problem("A later version of Bookhall has migrated it.", "Upgrade this machine.")
    elif known - applied:
        yield advice(f"{len(known - applied)} migrations are waiting.", "`bookhall up` runs them.")


def _mysql_options() -> Iterator[Result]:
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


def check_redis() -> Iterator[Result]:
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
        yield ok(found)
    if (policy := info["maxmemory_policy"]) != "noeviction":
        yield problem(
            f"Its policy, {policy}, throws away sessions and carts.",
            "Set maxmemory-policy noeviction.",
        )
    if not info["aof_enabled"]:
        yield problem("A restart would sign members out and empty carts.", "Set appendonly yes.")
    if (apart := abs(redis().time()[0] - time.time())) > MAX_CLOCK_SKEW_SECONDS:
        yield problem(f"Its clock and this one are {apart:.0f} s apart.", "Run NTP on both.")


def check_backups() -> Iterator[Result]:
    if (at := backup.last_backup_at()) is None:
        yield advice("No backup is on record.", "Run `bookhall backup FILE` every night.")
    elif backup.is_overdue(at):
        remedy = "Run `bookhall backup FILE`, and see why the nightly one has stopped."
        yield problem(f"The last backup is {timesince(at)} old.", remedy)
    else:
        yield ok(f"The last backup is {timesince(at)} old.")
    if hold.is_on():
        yield (problem if settings.SITE_URL else advice)(
            "Since the restore, mail and refunds are on hold.",
            "If this is now the live shop, run `bookhall release`.",
        )


# Shows `doctor` that beat has run lately.
BEAT_HEARTBEAT = Expiring("project:beat-heartbeat", ttl=timedelta(minutes=5))


@shared_task(ignore_result=True)
def beat_heartbeat() -> None:
    redis().set(BEAT_HEARTBEAT.name(), 1, ex=BEAT_HEARTBEAT.seconds)


@beat_init.connect
def first_heartbeat(**_signal: object) -> None:
    """Without this, a site would look stopped for its first minute."""
    beat_heartbeat.apply_async()


@inspect_command(args=[("probe", str)])
def describe_setup(state: object, probe: str) -> dict[str, Any]:
    """Runs in each worker. `probe` names a file that `doctor` has put in the shared folder."""
    return {
        "queues": list(current_app.amqp.queues.consume_from),
        "version": metadata.version("bookhall"),
        "shared folder": (settings.HOME.shared / Path(probe).name).exists(),
        "secret key": salted_hmac(__name__, probe, algorithm="sha256").hexdigest(),
        "address": settings.SITE_URL,
        "time zone": settings.TIME_ZONE,
        "inbox cap": settings.INBOX_CAP,
    }


ANSWER_SECONDS = 2
# A running collector keeps the list far shorter.
BACKLOG_LINES = 5 * queue.BATCH_LINES


def check_processes() -> Iterator[Result]:
    home = settings.HOME
    if home.has_private_redis and not Service(home, "web").is_running():
        yield advice("The site is not running, so its processes were not checked.", "`bookhall up`")
        return
    yield from _workers()
    if redis().exists(BEAT_HEARTBEAT.name()):
        yield ok("Scheduled jobs are running.")
    else:
        yield problem(
            "No scheduled job has run lately, so unpaid orders stay open and reports stand still.",
            "Beat and a worker must both run: `bookhall up`, or `up --only beat` on one machine.",
        )
    if (waiting := redis().llen(queue.LINES.name())) > BACKLOG_LINES:
        yield problem(
            f"{waiting:,} access lines are waiting.",
            "The collector runs beside beat. Its log says what it is waiting for.",
        )


def _workers() -> Iterator[Result]:
    with tempfile.NamedTemporaryFile(dir=settings.HOME.shared, prefix="doctor-") as file:
        probe = Path(file.name).name
        here = describe_setup(None, probe)
        answers = current_app.control.broadcast(
            "describe_setup", arguments={"probe": probe}, reply=True, timeout=ANSWER_SECONDS
        )
    setups = {name: setup for answer in answers or [] for name, setup in answer.items()}
    served = {name for setup in setups.values() for name in setup.get("queues", [])}
    for name in here.pop("queues"):
        if name not in served:
            yield problem(
                f"No worker answers for the queue {name}.",
                "Start one: `bookhall up`, or `up --only worker`.",
            )
    for name, there in sorted(setups.items()):
        if different := [what for what in here if here[what] != there.get(what)]:
            yield problem(
                f"{name} differs from this machine in its {', '.join(different)}.",
                "Give every machine the same version, settings and BOOKHALL_SHARED folder.",
            )
        else:
            yield ok(f"{name} answers, and is set up as this machine is.")


def check_safety() -> Iterator[Result]:
    if os.geteuid() == 0:
        yield advice("Bookhall is run by root.", "Run a live shop as an ordinary user.")
    if settings.HOME.path.stat().st_mode & 0o007:
        yield problem("Every user of this machine can enter the home.", "Give it mode 700.")
    if settings.DEBUG:
        yield problem(
            "Debug pages show visitors the site's code and settings.", "Unset BOOKHALL_DEBUG."
        )
    if not settings.SITE_URL.startswith("https:"):
        yield advice("The site has no https address.", "Set BOOKHALL_URL, behind a TLS proxy.")
    elif found := _deployment_warnings():
        yield from (problem(message.msg, f"See Django's check {message.id}.") for message in found)
    else:
        yield ok(f"{settings.SITE_URL} passes Django's deployment checks.")
    key = stripe_keys().secret_key if _has_table(StoredSetting) else settings.STRIPE_SECRET_KEY
    if "_test_" in key[:8]:
        level = problem if settings.SITE_URL.startswith("https:") else advice
        yield level("Stripe's key is a test key, so no card is charged.", "Set the live keys.")
    if _has_table(Member) and not owner.has_owner():
        yield advice("The site has no owner.", "Open the link that `bookhall up` prints.")


def _deployment_warnings() -> list[checks.CheckMessage]:
    found = checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True)
    return [message for message in found if not message.is_silenced()]


def check_mail() -> Iterator[Result]:
    if accounts_mail.is_set_by_environment() or (
        _has_table(StoredSetting) and accounts_mail.has_mail_server()
    ):
        yield _try_mail_server()
    else:
        level = problem if settings.SITE_URL else advice
        yield level(
            "Receipts and password resets reach nobody.",
            "Set EMAIL_URL, or name a mail server in the admin.",
        )
    if _has_table(Mail) and (stuck := accounts_mail.failing_mail().count()):
        yield advice(f"Unsent mails: {stuck:,}.", "The admin's Outgoing mail gives the reasons.")
    if _has_table(PendingEvent) and (stuck := PendingEvent.objects.filter(attempts__gt=2).count()):
        yield advice(
            f"Notices and other events that keep failing: {stuck:,}.", "See the workers' log."
        )


def _try_mail_server() -> Result:
    backend = accounts_mail.mail_connection()
    server = f"{getattr(backend, 'host', '')}, port {getattr(backend, 'port', '')}"
    try:
        with backend:
            return ok(f"{server} answers.")
    except OSError as error:
        return problem(
            f"{server} cannot be used: {error}", "Correct EMAIL_URL, or the server in the admin."
        )


def _has_table(model: type[Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()


CHECKS = {
    "Folders": check_folders,
    "Database": check_database,
    "Redis": check_redis,
    "Backups": check_backups,
    "Processes": check_processes,
    "Mail": check_mail,
    "Safety": check_safety,
}
REMEDIES = {
    "The database": "Start the server, or correct DATABASE_URL.",
    "Redis": "Start the server, or correct REDIS_URL.",
}


def run_checks() -> Iterator[tuple[str, Result]]:
    """A check that cannot reach a server does not stop the others."""
    with ExitStack() as stack:
        try:
            stack.enter_context(private_servers(settings.HOME))
        except Refusal as refusal:
            yield "Servers", problem("A private server does not start.", str(refusal).strip())
        stack.callback(connections.close_all)
        away: set[str] = set()
        for topic, check in CHECKS.items():
            try:
                for result in check():
                    yield topic, result
            except (DatabaseError, RedisError, kombu.exceptions.OperationalError) as error:
                server = "The database" if isinstance(error, DatabaseError) else "Redis"
                if server not in away:
                    yield topic, problem(f"{server} cannot be used: {error}", REMEDIES[server])
                away.add(server)
            except OSError as error:
                yield topic, problem(f"Not checked: {error}", "See Folders above.")
