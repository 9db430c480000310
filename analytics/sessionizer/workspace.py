"""The files of a run: the work folder that its parts share, and the output folder."""

import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Self, TypedDict
from zoneinfo import ZoneInfo

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import OUTPUT_FORMATS, Options
from analytics.sessionizer.sources import Source

# Increase this when the work folder's files change format: a Celery run can span an upgrade.
LAYOUT = 3

MAX_REJECTED_LISTED = 1000

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Workspace:
    """The work folder. Numbers in names are zero-padded, so that files sort in data order."""

    root: Path

    @property
    def plan(self) -> Path:
        return self.root / "plan.json"

    @property
    def topology(self) -> Path:
        return self.root / "topology"

    @property
    def habits(self) -> Path:
        return self.root / "habits"

    @property
    def time_zone(self) -> Path:
        return self.root / "time-zone.json"

    def figures(self, table: str) -> Path:
        return self.root / f"figures-{table}.json"

    def hits(self, bucket: int, split: int, piece: int) -> Path:
        return self.root / f"hits-{bucket:04}" / f"{split:07}-{piece:07}.arrow"

    def all_hits(self, bucket: int) -> list[Path]:
        return sorted((self.root / f"hits-{bucket:04}").glob("*.arrow"))

    def map_tally(self, split: int) -> Path:
        return self.root / "tallies" / f"map-{split:07}.json"

    def reduce_tally(self, bucket: int) -> Path:
        return self.root / "tallies" / f"reduce-{bucket:04}.json"

    def rows(self, table: str, bucket: int, piece: int) -> Path:
        return self.root / table / f"{bucket:04}-{piece:07}.arrow"

    def all_rows(self, table: str) -> list[Path]:
        return sorted((self.root / table).glob("*.arrow"))

    def merged(self, table: str, output_format: str) -> Path:
        return self.root / f"{table}.{output_format}"


@dataclass(frozen=True)
class Split:
    """The bytes of one log that one map part reads."""

    source: Source
    log_format: str
    start: int
    stop: int | None  # None for an archive, which can only be read from its start.
    directive: str = ""  # In a W3C log, the #Fields line in force at `start`.
    logs_agents: bool = False

    @property
    def text_bytes(self) -> int:
        return self.source.text_bytes if self.stop is None else self.stop - self.start


@dataclass(frozen=True)
class Plan:
    """How the work is divided: a map part for each split, and a reduce part for each bucket."""

    splits: list[Split]  # In the order that breaks ties between hits of the same instant.
    buckets: int

    def save(self, workspace: Workspace) -> None:
        write_json(workspace.plan, asdict(self) | {"layout": LAYOUT})

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        stored = read_json(workspace.plan)
        splits = [
            Split(**{**split, "source": Source(**split["source"])}) for split in stored["splits"]
        ]
        return cls(splits, stored["buckets"])


def require_current_layout(workspace: Workspace) -> None:
    if read_json(workspace.plan).get("layout") != LAYOUT:
        raise SessionizerError("Another version of Bookhall began this run. Start it again.")


@dataclass
class Tally:
    """What one part counted, for the summary."""

    totals: Counter[str] = field(default_factory=Counter)
    filtered: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    # Line number within the split, reason and text.
    rejected_lines: list[tuple[int, str, str]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        return cls(
            Counter(stored["totals"]),
            Counter(stored["filtered"]),
            Counter(stored["rejected"]),
            [(line, reason, text) for line, reason, text in stored["rejected_lines"]],
        )

    def add_counts(self, other: "Tally") -> None:
        self.totals += other.totals
        self.filtered += other.filtered
        self.rejected += other.rejected


def save_time_zone(workspace: Workspace) -> None:
    """Save the report's zone as a run starts, so a bad one fails early and workers agree on it."""
    write_json(workspace.time_zone, _configured_time_zone().key)


def load_time_zone(workspace: Workspace) -> ZoneInfo:
    saved = workspace.time_zone
    return ZoneInfo(read_json(saved)) if saved.exists() else _configured_time_zone()


def _configured_time_zone() -> ZoneInfo:
    name = os.environ.get("BOOKHALL_TIME_ZONE", "").strip() or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise SessionizerError("BOOKHALL_TIME_ZONE must be a zone such as Asia/Seoul.") from error


class Summary(TypedDict):
    """The contents of summary.json."""

    site: str
    method: str
    clean: str
    lines: int
    kept: int
    filtered: int
    rejected: int
    filtered_reasons: dict[str, int]
    rejected_reasons: dict[str, int]
    kept_not_utf8: int
    kept_outside_topology: int | None
    visitors: int
    visits: int
    paths: int


def read_summary(out: str) -> Summary:
    summary: Summary = read_json(Path(out) / SUMMARY_FILE)
    return summary


def make_output_folder(options: Options) -> Path:
    """Called before the work, so that a folder which cannot be written fails at once."""
    out = Path(options.out)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SessionizerError(f"Cannot make the folder {out}: {error.strerror}.") from error
    if not os.access(out, os.W_OK | os.X_OK):
        raise SessionizerError(f"Cannot write to {out}: permission denied.")
    return out


def remove_other_formats(options: Options) -> None:
    keep_one_format(Path(options.out), ("visits", "paths", "rejected"), options.output_format)


def keep_one_format(folder: Path, tables: Iterable[str], output_format: str) -> None:
    """Delete an earlier run's tables in another format, which would look like new ones."""
    for table, other in product(tables, set(OUTPUT_FORMATS) - {output_format}):
        (folder / f"{table}.{other}").unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path, renamed to `path` on success, so a part may die or run twice at once."""
    # Without parents=True, so that a late part cannot recreate a removed workspace.
    path.parent.mkdir(exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source.resolve(), target)
    except OSError:  # Another file system, or another user's file.
        shutil.copyfile(source, target)


def write_json(path: Path, value: object) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
