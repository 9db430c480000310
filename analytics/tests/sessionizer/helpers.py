"""Small logs, and the result of sessionizing them."""

import csv
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

SITE = "shop.example"
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0"


def line(
    target="/a",
    at=0,
    came_from="-",
    *,
    client="192.0.2.1",
    user="-",
    agent=BROWSER,
    method="GET",
    status=200,
    zone=0,
):
    """A combined line, `at` seconds after noon; a common one if `came_from` is None."""
    time = (NOON + timedelta(seconds=at)).astimezone(timezone(timedelta(hours=zone)))
    text = (
        f'{client} - {user} [{time:%d/%b/%Y:%H:%M:%S %z}] "{method} {target} HTTP/1.1" {status} 5'
    )
    if came_from is None:
        return text
    referrer = f"https://{SITE}{came_from}" if came_from.startswith("/") else came_from
    return f'{text} "{referrer}" "{agent}"'


def write_log(path, lines):
    path.write_bytes("".join(f"{text}\n" for text in lines).encode(errors="surrogateescape"))
    return path


def write_topology(folder, words=None, links=()):
    folder.mkdir(exist_ok=True)
    tables = {
        "pages": [("page", "words"), *(words or {}).items()],
        "links": [("source", "target"), *links],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return folder


@dataclass
class Output:
    folder: Path

    def rows(self, table):
        with (self.folder / f"{table}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, table, name):
        return [row[name] for row in self.rows(table)]

    @property
    def paths(self):
        return self.column("paths", "path")

    @property
    def reasons(self):
        return self.column("visits", "reason")

    @property
    def visitors(self):
        return sorted(set(self.column("visits", "visitor")))

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}
