"""The options and output that the commands `import_logs` and `ship_logs` share."""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping

from analytics.imports.models import reason_counts
from analytics.logs.files import checked_host
from analytics.logs.privacy import checked_parameter
from analytics.sessionizer import validators
from analytics.sessionizer.cli import add_line_arguments, argument_type


def add_reading_arguments(parser: ArgumentParser, *, without_site: str) -> None:
    parser.add_argument(
        "--site",
        type=argument_type(checked_host),
        default="",
        metavar="HOST",
        help=f"the site that was logged (default: {without_site})",
    )
    add_line_arguments(parser)
    for flag, check, metavar, purpose in (
        ("--keep-query", checked_parameter, "NAME", "a query parameter that tells pages apart"),
        ("--exclude", validators.page, "PREFIX", "paths to leave out"),
    ):
        parser.add_argument(
            flag,
            action="append",
            type=argument_type(check),
            default=[],
            metavar=metavar,
            help=f"{purpose} (repeatable)",
        )


def format_left_out(filtered: Mapping[str, int], rejected: Mapping[str, int]) -> Iterator[str]:
    for heading, counts in (("filtered", filtered), ("rejected", rejected)):
        yield f"{sum(counts.values()):>12,} {heading}"
        yield from (f"{count:>20,} {why}" for why, count in reason_counts(counts))
