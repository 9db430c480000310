"""The merge and publish stages, which write a run's tables, summary and report."""

from collections import Counter
from pathlib import Path

import polars as pl

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.reducer import SCHEMAS
from analytics.sessionizer.workspace import (
    MAX_REJECTED_LISTED,
    REPORT_FILE,
    SUMMARY_FILE,
    Plan,
    Summary,
    Tally,
    Workspace,
    atomic_path,
    link_or_copy,
    remove_other_formats,
    write_json,
)

_REJECTED = pl.Schema({"file": pl.String, "line": pl.Int64, "reason": pl.String, "text": pl.String})
# Pages begin with a slash, but a client controls the first character of these columns.
_UNTRUSTED_COLUMNS = ("visitor", "text", "source", "campaign", "referrer")
_ROW_GROUP_ROWS = 20_000


def merge_table(options: Options, workspace: Workspace, table: str) -> None:
    """Stream the reducers' rows into one file."""
    pieces = workspace.all_rows(table)
    rows = pl.scan_ipc(pieces, glob=False) if pieces else pl.LazyFrame(schema=SCHEMAS[table])
    _write(rows, workspace.merged(table, options.output_format))


def publish(options: Options, workspace: Workspace) -> None:
    """Write the files to the output folder, the summary last. No earlier stage writes there."""
    # Every worker imports this module, but only the one that publishes should load Jinja.
    from analytics.sessionizer.report import page

    plan = Plan.load(workspace)
    total, rejected = _add_up(plan, workspace)
    total.totals["kept"] -= total.totals["machines"]
    if total.totals["hits"] != total.totals["kept"]:
        raise SessionizerError(
            f"Hits went missing from {workspace.root}. Do all the workers share that folder?"
        )
    summary = _summary(total, options)
    report = page.render(workspace, summary)
    out = Path(options.out)
    for table in SCHEMAS:
        merged = workspace.merged(table, options.output_format)
        with atomic_path(out / merged.name) as temporary:
            link_or_copy(merged, temporary)
    _write(rejected.lazy(), out / f"rejected.{options.output_format}")
    with atomic_path(out / REPORT_FILE) as temporary:
        temporary.write_text(report, encoding="utf-8")
    remove_other_formats(options)
    write_json(out / SUMMARY_FILE, summary)


def _add_up(plan: Plan, workspace: Workspace) -> tuple[Tally, pl.DataFrame]:
    total = Tally()
    rejected: list[tuple[str, int, str, str]] = []
    lines_before: Counter[str] = Counter()
    for number, split in enumerate(plan.splits):
        tally, file = Tally.load(workspace.map_tally(number)), split.source.name
        listed = tally.rejected_lines[: MAX_REJECTED_LISTED - len(rejected)]
        rejected += [(file, lines_before[file] + line, why, text) for line, why, text in listed]
        lines_before[file] += tally.totals["lines"]
        total.add_counts(tally)
    for bucket in range(plan.buckets):
        total.add_counts(Tally.load(workspace.reduce_tally(bucket)))
    return total, pl.DataFrame(rejected, schema=_REJECTED, orient="row")


def _summary(tally: Tally, options: Options) -> Summary:
    totals = tally.totals
    return Summary(
        site=options.site,
        method=options.method,
        clean=options.clean,
        lines=totals["lines"],
        kept=totals["kept"],
        filtered=tally.filtered.total(),
        rejected=tally.rejected.total(),
        filtered_reasons=dict(sorted(tally.filtered.items())),
        rejected_reasons=dict(sorted(tally.rejected.items())),
        kept_not_utf8=totals["not_utf8"],
        kept_outside_topology=totals["outside_topology"] if options.topology else None,
        visitors=totals["visitors"],
        visits=totals["visits"],
        paths=totals["paths"],
    )


def _write(rows: pl.LazyFrame, path: Path) -> None:
    with atomic_path(path) as temporary:
        if path.suffix == ".parquet":
            rows.sink_parquet(temporary, compression="snappy", row_group_size=_ROW_GROUP_ROWS)
        else:
            risky = [name for name in rows.collect_schema() if name in _UNTRUSTED_COLUMNS]
            rows = rows.with_columns(_escape_formulas(pl.col(name)).alias(name) for name in risky)
            rows.sink_csv(temporary, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")


def _escape_formulas(cell: pl.Expr) -> pl.Expr:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    A cell that looks escaped already gets one too, so that two visitors never become one.
    """
    is_formula = cell.str.contains(r"^'*\s*[=+@-]") & ~cell.str.contains(r"^[+-][0-9]+$")
    return pl.when(is_formula).then("'" + cell).otherwise(cell)
