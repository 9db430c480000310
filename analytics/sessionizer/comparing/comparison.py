"""Runs every method on the same logs, and scores each."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from analytics.sessionizer import alone
from analytics.sessionizer.comparing.scores import Scores, Standard
from analytics.sessionizer.comparing.truth import read_truth
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.stages import OnProgress

FIXED_TIMEOUT_MINUTES = 10


@dataclass(frozen=True)
class Comparison:
    scores: dict[str, Scores]
    notes: list[str]  # What the reader needs to know to take the scores rightly.


def compare(
    options: Options, truth_file: Path | None, on_progress: OnProgress = lambda *_: None
) -> Comparison:
    """Against the truth, or without one against the referrer method."""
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
        for name, settings in _contenders(options).items()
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
        alone.sessionize(replace(options, out=out, output_format="parquet"), on_progress)
        return pl.read_parquet(Path(out) / "paths.parquet", glob=False)


def _contenders(options: Options) -> dict[str, Options]:
    contenders = {name: replace(options, method=name) for name in ("adaptive", "reading-time")}
    for minutes in (options.timeout_minutes, FIXED_TIMEOUT_MINUTES):
        settings = replace(options, method="timeout", timeout_minutes=minutes)
        contenders[f"timeout {minutes:g} min"] = settings
    return contenders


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
