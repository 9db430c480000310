"""Makes an empty home the site that an archive holds."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, connections
from django.utils import timezone
from redis import Redis, RedisError

from analytics.daily import control
from analytics.traffic.models import Site
from core import hold
from core.batches import batched
from core.errors import Refusal
from core.files import replacing
from core.keys import DECLARED
from core.locks import locked
from core.progress import progress_bar
from project.backups import checking, latest, loading
from project.backups.archive import Entry, Manifest, Reader
from project.backups.holding import ANALYTICS, FOLDERS, names_in
from project.backups.taking import ENV_FILE, SECRET_KEY, TABLES, back_up
from project.home import Home
from project.launcher import schema
from project.launcher.servers import private_servers
from shop.orders.models import Order
from shop.suggesting import prefixes

SPARE_NUMBERS = 1000


def restore(home: Home, file: Path, *, migrate: bool = True) -> Manifest:
    if not file.is_file():
        raise Refusal(f"There is no file {file}.")
    try:
        with ExitStack() as stack:
            progress = stack.enter_context(progress_bar())
            archive = Reader(file, stack.enter_context(file.open("rb")), progress)
            layout = checking.layout_of(archive)
            stack.enter_context(checking.nothing_running(home))
            stack.enter_context(locked(home.shared / "schema.lock"))
            if not home.restore_marker.exists():
                checking.require_no_files(home)
            checking.require_no_sqlite_left_behind(home)
            stack.enter_context(private_servers(home))
            stack.callback(connections.close_all)
            checking.require_no_other_machine(home)
            redis = stack.enter_context(_patient_redis(settings.REDIS_URL))
            redis.ping()

            _claim(home)
            _forget_keys(redis)
            hold.begin()
            loading.load(_past_lost_orders(archive.manifest), layout, _unpack(archive, home))
            if migrate:
                schema.migrate()
                _resume_work()
            # A new machine may lack the nightly job, and this archive is the last until it runs.
            latest.record(datetime.fromisoformat(archive.manifest.made_at))
            os.sync()
            home.restore_marker.unlink()
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise Refusal(f"Cannot restore {file}: {place}{error.strerror}.") from error
    return archive.manifest


def _past_lost_orders(manifest: Manifest) -> Manifest:
    """Buyers, banks and Stripe know the numbers of orders that were placed after the backup.

    So a number is skipped for each second since, which a later restore of it then also passes.
    """
    table, age = Order._meta.db_table, timezone.now() - datetime.fromisoformat(manifest.made_at)
    last = manifest.last_ids.get(table, 0) + SPARE_NUMBERS + max(int(age.total_seconds()), 0)
    skipped = {table: last} if table in manifest.columns else {}
    return replace(manifest, last_ids=manifest.last_ids | skipped)


def _patient_redis(url: str) -> Redis:
    """The site's own client gives up within a second, which a busy machine can take."""
    return Redis.from_url(url, socket_timeout=30, socket_connect_timeout=5)


def _claim(home: Home) -> None:
    """The marker keeps other commands off a half-filled site, and lets a restore begin again.

    It names the database, so that a second attempt never empties another one.
    """
    database = "{HOST}:{PORT}/{NAME}".format_map(connection.settings_dict)
    if not home.restore_marker.exists() or home.restore_marker.read_text() != database:
        checking.require_no_rows(connection)
    if not home.restore_marker.exists():
        _keep_visits(home)
    with replacing(home.restore_marker) as marker:
        marker.write(database.encode())
    if home.has_private_mysql:
        schema.remember_mysql(home)
    for folder in FOLDERS:
        for name in names_in(home.shared, folder):
            (home.shared / name).unlink()
    shutil.rmtree(settings.MODEL_FOLDER, ignore_errors=True)  # Or it would be taken for fresh.


def _keep_visits(home: Home) -> None:
    """Those of a shop with nothing in it are no reason to refuse, but they are not thrown away."""
    if any(names_in(home.shared, ANALYTICS)):
        checking.require_own_visits(home, connection)
        file = home.shared / "backups" / f"before-restoring-{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
        file.parent.mkdir(exist_ok=True)
        back_up(home, file)
        print(f"This home had logged some visits. They are kept in {file}", file=sys.stderr)


def _unpack(archive: Reader, home: Home) -> Iterator[tuple[str, bytes]]:
    """Gives the tables' rows, and puts each file in its place."""
    for entry in archive.entries("Restoring"):
        first, *rest = entry.name.split("/")
        if first == TABLES:
            yield rest[0], entry.content.read()
        elif first in FOLDERS:
            _place(entry, home.shared / entry.name)
        else:
            folder = home.path if entry.name == ENV_FILE else home.shared
            with replacing(folder / entry.name, mode=0o600) as secret:
                shutil.copyfileobj(entry.content, secret)
    if not os.environ.get("BOOKHALL_SECRET_KEY"):  # For the migrations that follow.
        settings.SECRET_KEY = (home.shared / SECRET_KEY).read_text()


def _place(entry: Entry, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(entry.content, file)
    os.utime(path, ns=(entry.written_ns, entry.written_ns))


def _forget_keys(redis: Redis) -> None:
    """What an earlier site left in Redis would be taken for this one's. Readers build anew."""
    import_module(settings.ROOT_URLCONF)  # It leads to every key's declaration.
    ours = tuple(key.prefix.encode() for key in DECLARED.values())
    names = (name for name in redis.scan_iter(count=1000) if name.startswith(ours))
    for batch in batched(names, 1000):
        redis.unlink(*batch)
    caches: dict[str, Any] = settings.CACHES
    with _patient_redis(caches["default"]["LOCATION"]) as cache:
        cache.flushdb()


def _resume_work() -> None:
    with suppress(RedisError):  # Beat does it too.
        prefixes.fill_if_lost()
    for site in Site.objects.filter(build__failure=""):  # Its work folder is not in the archive.
        control.discard(site)
