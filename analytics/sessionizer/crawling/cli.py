"""`bookhall crawl`."""

from argparse import ArgumentParser
from functools import partial

from analytics.sessionizer.cli import run_command, terminal_progress
from analytics.sessionizer.crawling.crawler import CrawlSummary, Ending, crawl
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.options import OUTPUT_FORMATS

DESCRIPTION = "Crawl a site for the word counts and links that `sessionize --topology` takes."

_EXIT_STATUS = {Ending.SITE_DOWN: 1, Ending.INTERRUPTED: 130}
_ENDING_MESSAGES = {
    Ending.PAGE_LIMIT: "Stopped at --max-pages; raise it to crawl the rest.",
    Ending.INTERRUPTED: "Interrupted, so the topology is incomplete.",
    Ending.SITE_DOWN: "The site stopped answering, so the topology is incomplete.",
}
_EXAMPLE_LENGTH = 50


def main(argv: list[str]) -> int:
    """Run, given the arguments that follow `crawl`."""
    arguments = vars(_parser().parse_args(argv))
    for repeatable in ("keep_query", "exclude"):
        arguments[repeatable] = tuple(arguments[repeatable] or ())

    def work() -> tuple[str, int]:
        with terminal_progress() as show:
            summary = crawl(CrawlOptions(**arguments), partial(show, "Crawling"))
        return _format_summary(summary), _EXIT_STATUS.get(summary.ending, 0)

    return run_command(work, interrupted="Interrupted. Nothing was written.")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="bookhall crawl", description=DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("url", metavar="URL", help="the page to start at; only its host and port are visited")
    add("--out", required=True, metavar="DIR", help="the folder to write to")
    add(
        "--format",
        dest="output_format",
        choices=OUTPUT_FORMATS,
        default=CrawlOptions.output_format,
        help="of the tables written (default: %(default)s)",
    )
    for flag, metavar, purpose in (
        ("--keep-query", "NAME", "a query parameter that tells pages apart"),
        ("--exclude", "PREFIX", "paths not to fetch"),
    ):
        add(flag, action="append", metavar=metavar, help=f"{purpose} (repeatable)")
    for flag, kind, metavar, purpose in (
        ("--rate", float, "N", "requests a second, at most"),
        ("--concurrency", int, "N", "requests at once"),
        ("--max-pages", int, "N", "addresses to fetch, redirects aside"),
        ("--max-depth", int, "N", "clicks from the start page"),
        (
            "--max-calendar-steps",
            int,
            "N",
            "clicks in a row from one date of a calendar to another",
        ),
        ("--max-page-bytes", int, "N", "the size of a page, once decompressed"),
        ("--timeout", float, "SECONDS", "for a whole response"),
    ):
        default = getattr(CrawlOptions, flag.removeprefix("--").replace("-", "_"))
        add(
            flag,
            type=kind,
            default=default,
            metavar=metavar,
            help=f"{purpose} (default: {default})",
        )
    return parser


def _format_summary(summary: CrawlSummary) -> str:
    rows = [
        (summary.pages, "pages"),
        (summary.links, "links"),
        (summary.redirects, "redirects"),
        (sum(summary.skipped.values()), "skipped"),
        *(
            (count, f"  {reason}, such as {summary.examples[reason][:_EXAMPLE_LENGTH]}")
            for reason, count in summary.skipped.items()
        ),
    ]
    width = max(len(f"{count:,}") for count, _ in rows)
    lines = [f"{count:>{width},} {label}" for count, label in rows]
    if count := summary.links_left_out:
        lines.append(f"Links left out for want of room, which --max-pages sets: {count:,}")
    if summary.crawl_delay:
        lines.append(f"robots.txt asked for {summary.crawl_delay:g} s between requests.")
    if summary.ending in _ENDING_MESSAGES:
        lines.append(_ENDING_MESSAGES[summary.ending])
    return "\n".join([*lines, f"Written to {summary.folder}"])
