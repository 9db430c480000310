"""`bookhall compare_methods`: runs every method on the same logs, and scores each."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from analytics.sessionizer import pipeline
from analytics.sessionizer.cli import add_input_arguments, progress_bar, run_command
from analytics.sessionizer.columns import normalise_unicode, percent_decode, request_targets
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.inputs import resolve_options
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import OnProgress
from analytics.sessionizer.topology import open_table

DESCRIPTION = "Score each method of finding visits and paths on the same logs."

FIXED_TIMEOUT_MINUTES = 10

_TIMES = ("start", "end")
_TIME_FORMATS = ("%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f")


class Score(NamedTuple):
    found: int
    true: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.found + self.true, 1)


class Scores(NamedTuple):
    visits: Score
    paths: Score


@dataclass(frozen=True)
class Comparison:
    scores: dict[str, Scores]
    notes: list[str]  # Caveats to print under the scores.


def main(argv: list[str]) -> int:
    """Run the command, given the arguments that follow `compare_methods`."""
    parser = ArgumentParser("bookhall compare_methods", description=DESCRIPTION, allow_abbrev=False)
    add_input_arguments(parser)
    parser.add_argument(
        "--truth",
        type=Path,
        metavar="FILE",
        help="a CSV of visitor and path, and perhaps visit, start and end "
        "(default: compare with the referrer method)",
    )
    arguments = parser.parse_intermixed_args(argv)

    def work() -> tuple[str, int]:
        with resolve_options(vars(arguments)) as options, progress_bar() as on_progress:
            comparison = compare(options, arguments.truth, on_progress)
        standard = "the truth" if arguments.truth else "the referrer method"
        return _format_comparison(comparison, standard), 0

    return run_command(work)


def _format_comparison(comparison: Comparison, standard: str) -> str:
    lines = []
    for kind in ("visits", "paths"):
        scores = {name: getattr(both, kind) for name, both in comparison.scores.items()}
        lines.append(f"{kind.title()}: {scores['adaptive'].true:,} according to {standard}")
        lines.append(f"  {'method':<18}{'found':>11}{'precision':>11}{'recall':>8}{'F1':>8}")
        lines += [
            f"  {name:<18}{score.found:>11,}{score.precision:>11.3f}"
            f"{score.recall:>8.3f}{score.f1:>8.3f}"
            for name, score in scores.items()
        ]
        lines.append("")
    return "\n".join([*lines, *comparison.notes]).rstrip()


def compare(
    options: Options, truth_file: Path | None, on_progress: OnProgress = lambda *_: None
) -> Comparison:
    """Score every method against the truth file, or else against the referrer method."""
    truth = read_truth(truth_file, options.site) if truth_file else None
    by_referrer = find_paths(replace(options, method="referrer"), on_progress)
    if by_referrer.is_empty():
        raise SessionizerError("The logs have no page views to compare the methods on.")
    # That method joins two pages only where a referrer does.
    has_referrers = by_referrer["path"].str.contains("|", literal=True).any()
    if truth is None and not has_referrers:
        raise SessionizerError(
            f"No hit in the logs has an earlier page on {options.site} as its referrer, so there "
            "is nothing to compare with. Check --site, log the referrer, or give --truth."
        )
    notes = [] if truth is None else _notes_on_truth(truth, by_referrer["visitor"])
    standard = Standard(by_referrer if truth is None else truth)

    scores = {
        name: standard.score(find_paths(settings, on_progress))
        for name, settings in _methods_to_compare(options).items()
    }
    if truth is None:
        notes.append("These measure agreement with the referrer method, which can itself be wrong.")
    elif has_referrers:
        scores["referrer"] = standard.score(by_referrer)
    else:
        notes.append("The referrer method is left out, because the logs have no referrers.")
    return Comparison(scores, notes)


def find_paths(options: Options, on_progress: OnProgress = lambda *_: None) -> pl.DataFrame:
    with TemporaryDirectory(prefix="bookhall-compare-") as out:
        pipeline.run_locally(replace(options, out=out, output_format="parquet"), on_progress)
        return pl.read_parquet(Path(out) / "paths.parquet", glob=False)


def _methods_to_compare(options: Options) -> dict[str, Options]:
    methods = {name: replace(options, method=name) for name in ("adaptive", "reading-time")}
    for minutes in (options.timeout_minutes, FIXED_TIMEOUT_MINUTES):
        settings = replace(options, method="timeout", timeout_minutes=minutes)
        methods[f"timeout {minutes:g} min"] = settings
    return methods


def _notes_on_truth(truth: pl.DataFrame, logged: pl.Series) -> list[str]:
    """Raises SessionizerError if it is the truth about some other log."""
    named, logged = truth["visitor"].unique(), logged.unique()
    shared = int(named.is_in(logged.implode()).sum())
    if not shared:
        raise SessionizerError(
            f"No visitor in the truth is in the logs. The truth has such names as {named.min()!r}, "
            f"and the logs such names as {logged.min()!r}."
        )
    notes = []
    if "visit" not in truth.columns:
        notes.append("The truth has no visit column, so each visitor is taken to make one visit.")
    if extra := len(logged) - shared:
        notes.append(f"Visitors in the logs but not the truth, who lower precision: {extra:,}")
    if extra := len(named) - shared:
        notes.append(f"Visitors in the truth but not the logs, who lower recall: {extra:,}")
    return notes


class Standard:
    """Scores found paths against true ones. Only a visit or path that matches exactly counts."""

    def __init__(self, true_paths: pl.DataFrame) -> None:
        self._is_timed = "start" in true_paths.columns
        if "visit" not in true_paths.columns:
            true_paths = true_paths.with_columns(visit=1)
        self._true = self._visits_and_paths(true_paths)

    def score(self, found_paths: pl.DataFrame) -> Scores:
        return Scores(*map(_score, self._visits_and_paths(found_paths), self._true))

    def _visits_and_paths(self, paths: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        steps = pl.concat(map(_hashed_pages, paths["path"].to_frame().iter_slices(50_000)))
        paths = paths.with_columns(steps)
        # A visit is identified by its set of pages, so that a wrong Back step does not count here.
        identity = [pl.col("path").explode().unique().sort()]
        if self._is_timed:
            identity += [pl.col("start").min(), pl.col("end").max()]
        visits = paths.group_by("visitor", "visit").agg(identity).drop("visit")
        return visits.hash_rows(), paths.select("visitor", "path").hash_rows()


def _hashed_pages(paths: pl.DataFrame) -> pl.DataFrame:
    """Hash each page, ignoring differences of percent-encoding and Unicode form."""
    steps = paths.with_columns(pl.col("path").str.split("|")).with_row_index().explode("path")
    hashed = steps.with_columns(normalise_unicode(percent_decode(steps["path"])).hash())
    return hashed.group_by("index", maintain_order=True).agg("path").drop("index")


def _score(found: pl.Series, true: pl.Series) -> Score:
    """A path that was taken twice has to be found twice."""
    counts = [hashes.rename("hash").value_counts() for hashes in (found, true)]
    both = counts[0].join(counts[1], on="hash")
    correct = both.select(pl.min_horizontal("count", "count_right").sum()).item()
    return Score(len(found), len(true), correct)


def read_truth(file: Path, site: str) -> pl.DataFrame:
    """`visitor` and `path`; `visit` if the file has it, and then `start` and `end` likewise."""
    with open_table(file, ("visitor", "path"), optional=("visit", *_TIMES)) as table:
        truth = table.collect()
    if not {"visit", *_TIMES} <= set(truth.columns):
        truth = truth.drop(_TIMES, strict=False)
    if truth.is_empty():
        raise SessionizerError(f"{file} has no paths.")
    for column in truth:
        for row in truth.filter(column.is_null()).head(1).rows():
            cells = ", ".join(filter(None, row))
            raise SessionizerError(f"{file} has a row with no {column.name}: {cells[:80]!r}.")
    if "visit" in truth.columns:  # A spreadsheet may write the same visit as 1 and as 1.0.
        truth = truth.with_columns(pl.col("visit").str.replace(r"^([0-9]+)\.0$", "$1"))
    times = [_instants(column, file) for column in truth if column.name in _TIMES]
    return truth.with_columns(*times, _paths(truth["path"], site, file))


def _paths(written: pl.Series, site: str, file: Path) -> pl.Series:
    """With each page as a path on the site, though it may have been given as a URL."""
    steps = written.str.split("|").to_frame("page").with_row_index("row").explode("page")
    targets = request_targets(steps["page"].str.strip_chars(), site)
    for page in steps["page"].filter(targets.is_null()).head(1):
        raise SessionizerError(
            f"{file} has the page {page[:80]!r}, which is neither a path such as /about "
            f"nor a URL on {site}. Join a path's pages with |."
        )
    rows = steps.with_columns(path=targets).group_by("row", maintain_order=True)
    return rows.agg(pl.col("path").str.join("|"))["path"]


def _instants(written: pl.Series, file: Path) -> pl.Series:
    text = pl.lit(written).str.to_uppercase().str.replace("T", " ")
    readings = (
        text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
        for form in _TIME_FORMATS
    )
    instants = pl.select(pl.coalesce(readings).alias(written.name)).to_series()
    for value in written.filter(instants.is_null()).head(1):
        raise SessionizerError(
            f"{file} has the {written.name} {value[:80]!r}. "
            "Write times as 2024-03-01T12:00:00Z, or leave out the start and end columns."
        )
    return instants
