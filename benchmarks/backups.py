"""`backup` and `restore` on MariaDB, beside a bare copy.

The bare copy writes each table through the `mariadb` client and `gzip -1`, and the pictures with
`tar`. It loads them with LOAD DATA, into tables that already exist.
"""

import os
import random
import subprocess
from pathlib import Path

from django.conf import settings

from benchmarks.harness import benchmark, bookhall, row, seconds, seeded, table
from benchmarks.messages import fill_inbox
from benchmarks.sites import execute, throwaway_site
from core import db

PICTURE_BYTES = 25_000
LARGE_TABLES = ("messenger_message", "messenger_delivery")
CLIENT = 'mariadb --no-defaults --user=root --socket="$SOCKET" --local-infile bookhall'


@benchmark(messages=100, pictures=10)
@throwaway_site()
def backups(messages: int = 1_000_000, pictures: int = 20_000) -> None:
    """Backs up a site with that much in it, and restores it to another home."""
    fill_inbox("reader", messages)
    add_pictures(pictures)
    os.sync()
    archive = Path("site.tar.gz").resolve()
    backup = bookhall("backup", archive, expect="written to")
    copying, loading = bare_backup(), bare_restore()
    os.environ["BOOKHALL_HOME"] = str(Path("restored").resolve())
    restore = bookhall("restore", archive, "--mysql", expect="Restored")
    table(f"{archive.stat().st_size / 1e6:,.0f} MB", "Seconds", "Bare copy", "Ratio", "Peak MB")
    for job, cost, peer in (("backup", backup, copying), ("restore", restore, loading)):
        row(job, cost.seconds, peer, cost.seconds / peer, cost.megabytes)


def add_pictures(count: int) -> None:
    chance = random.Random(seeded(0))
    for number in range(count):
        folder = Path(settings.MEDIA_ROOT, "covers", str(number // 4000))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.webp").write_bytes(chance.randbytes(PICTURE_BYTES))


def shell_seconds(*commands: str) -> float:
    home = settings.HOME
    names = {**os.environ, "SOCKET": str(home.mysql_socket), "SHARED": str(home.shared)}
    script = "\n".join([*commands, "sync"])
    return seconds(
        lambda: subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=names, check=True)
    )


def bare_backup() -> float:
    dumps = [f"{CLIENT} -NBqe 'SELECT * FROM {t}' | gzip -1 > {t}.gz" for t in LARGE_TABLES]
    return shell_seconds(*dumps, 'tar -cf media.tar -C "$SHARED" media')


def bare_restore() -> float:
    execute(*(f"CREATE TABLE peer_{t} LIKE {t}" for t in LARGE_TABLES))
    load = "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE"
    loads = [
        f'zcat {t}.gz | sed s/NULL/\\\\\\\\N/g | {CLIENT} -e "{load} peer_{t}"'
        for t in LARGE_TABLES
    ]
    taken = shell_seconds(*loads, "tar -xf media.tar")
    for t in LARGE_TABLES:
        assert db.fetch(f"SELECT COUNT(*) FROM {t}") == db.fetch(f"SELECT COUNT(*) FROM peer_{t}")
    return taken
