"""Turns a user's arguments into Options that name regular files and a site.

Polars is imported only when a file's lines have to be parsed, so that workers can still be forked.
"""

import glob
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, quote

from analytics.sessionizer import sources, uris, validators
from analytics.sessionizer.errors import NotALog, SessionizerError
from analytics.sessionizer.options import MEBIBYTE, UNKNOWN_SITE, Options
from analytics.sessionizer.workspace import make_output_folder

Notify = Callable[[str], None]

STANDARD_INPUT = "-"
# A pipe's format is checked after this much, which is enough even if it is compressed.
SPOOLED_BEFORE_CHECK = 4 * MEBIBYTE
# These paths name a different file in each process, so they are copied like pipes.
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/")
_QUICK_CHECK_BYTES = 64 * 1024
_PLAIN_LINE = re.compile(r"^(\S+?)(?::[0-9]+)? - ", re.MULTILINE)
# nginx's own format ends with a field for X-Forwarded-For, and Traefik's with a router.
_NAMES_PROXY = re.compile(r"""" "[0-9a-f]*[.:][0-9a-f.:, ]+"|" [0-9]+ "[^" ]+@""")
_LOGS_CHECKED = 16
_SCRIPT_QUERY = re.compile(r"""[ "](?:/|/[^ "?]{1,200}\.(?:php|aspx?|jsp|cfm))\?([^ "]+)""")
# Of WordPress, MediaWiki, Joomla, OpenCart, phpBB and the like.
PAGE_PARAMETERS = ("p", "page_id", "cat", "title", "id", "route", "product_id", "t", "f")

# How the arguments map to the fields of Options.
_SAME_NAME = ("site", "out", "topology", "home", "method", "clean", "log_format", "workers")
_REPEATED = ("logs", "keep_query", "include", "exclude", "trusted_proxies")
_RENAMED = {"timeout": "timeout_minutes", "format": "output_format"}


def print_notice(notice: str) -> None:
    print(notice, file=sys.stderr)


@contextmanager
def resolve_options(
    arguments: Mapping[str, Any],
    *,
    notify: Notify = print_notice,
    check_site: bool = True,
    **overrides: Any,
) -> Iterator[Options]:
    """The Options for parsed arguments. `overrides` are fields of Options.

    With `check_site`, a missing site is detected, and a given one is compared with the logs.
    Copies of pipes last until the block ends. Raises SessionizerError.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    fields = {
        "site": UNKNOWN_SITE,
        "out": "",
        "workers": _core_count(),
        **{name: given[name] for name in _SAME_NAME if name in given},
        **{name: tuple(given[name]) for name in _REPEATED if name in given},
        **{field: given[name] for name, field in _RENAMED.items() if name in given},
    }
    options = Options(**fields | overrides)
    with resolve_logs(options, notify) as logs:
        options = replace(options, logs=_without_copies(logs, notify))
        if options.clean == "standard" and not options.keep_query:
            options = replace(options, keep_query=page_parameters(options.logs, notify))
        if check_site and options.site == UNKNOWN_SITE:
            options = replace(options, site=_detect_site(options, notify))
        elif check_site:
            with suppress(SessionizerError):  # The run itself reports a log that cannot be read.
                _check_given_site(options, notify)
        yield options


def _without_copies(logs: tuple[str, ...], notify: Notify) -> tuple[str, ...]:
    """Leaves out a file that another holds whole, as after copying or packing a log."""
    kept: dict[bytes, list[str]] = defaultdict(list)
    copies = set()
    for log in logs if len(logs) > 1 else ():
        alike = kept[sources.read_start(sources.inspect(log), 1)]
        for other in alike.copy():
            if copy := sources.shorter_if_alike(other, log):
                copies.add(copy)
                names = map(sources.display_name, (copy, log if copy == other else other))
                if not Path(other).samefile(log):
                    notify("Skipped: {} is a copy of {}, or of its start.".format(*names))
                if copy == log:
                    break
                alike.remove(other)
        else:
            alike.append(log)
    return tuple(log for log in logs if log not in copies)


def page_parameters(logs: Sequence[str], notify: Notify) -> tuple[str, ...]:
    """Those by which the logs' first lines tell a script's pages apart, as in `/?p=12`."""
    values = defaultdict(set)
    for log in logs[:: len(logs) // _LOGS_CHECKED + 1]:
        start = sources.read_start(sources.inspect(log), 4 * _QUICK_CHECK_BYTES)
        for query in _SCRIPT_QUERY.findall(start.decode(errors="replace")):
            for name, value in parse_qsl(query.replace(r"\u0026", "&")):
                values[name].add(value)
    if names := tuple(name for name in PAGE_PARAMETERS if len(values[name]) > 1):
        notify(f"Pages are told apart by ?{'=, ?'.join(names)}=. Give --keep-query for others.")
    return names


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _detect_site(options: Options, notify: Notify) -> str:
    from analytics.sessionizer import sampler  # Loads Polars.

    records = sampler.sample_requests(options)
    site, how = sampler.choose_site(records)
    for notice in (how, *sampler.format_warnings(records, options)):
        notify(notice)
    return site


def _check_given_site(options: Options, notify: Notify) -> None:
    if not options.logs or _looks_ordinary(options.logs[0], options.site):
        return
    from analytics.sessionizer import sampler  # Loads Polars.

    records = sampler.sample_requests(options)
    site = uris.bare_host(options.site)
    for notice in (
        *sampler.site_warnings(records, site),
        *sampler.format_warnings(records, options),
    ):
        notify(notice)


@contextmanager
def resolve_logs(options: Options, notify: Notify) -> Iterator[tuple[str, ...]]:
    """The regular files that `options.logs` name. Copies of pipes last until the block ends."""
    with ExitStack() as stack:
        logs: list[str] = []
        for given in dict.fromkeys(options.logs):
            if given == STANDARD_INPUT or _is_pipe(given):
                logs.append(stack.enter_context(_spooled(given, options)))
            else:
                logs += _logs_at(given, options, notify)
        if options.log_format is not None:
            _check_given_format(logs, options, notify)
        yield tuple(dict.fromkeys(logs))


def _is_pipe(given: str) -> bool:
    try:
        return given.startswith(_DESCRIPTORS) or Path(given).is_fifo()
    except OSError:
        return False  # Explained when it is opened as a file.


def _logs_at(given: str, options: Options, notify: Notify) -> list[str]:
    path = _absolute(given)
    if os.path.isdir(path):  # noqa: PTH112 - never raises
        matches = [path]
    elif os.path.lexists(path) or glob.escape(given) == given:
        return [path]
    else:
        pattern = os.path.expanduser(given)  # noqa: PTH111
        matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 - may be absolute
        if not matches:
            raise SessionizerError(f"No file matches {given}.")
    found = dict.fromkeys(file for match in matches for file in _files_in(match, options.out))
    logs, skipped = [], []
    for file in map(_absolute, found):
        try:
            _format_of(file, options)
        except NotALog as refusal:
            skipped.append(refusal)
        else:
            logs.append(file)
    if not logs:
        cause = f" {skipped[0]}" if skipped else ""
        raise SessionizerError(f"There is no access log in {given}.{cause}")
    for reason in skipped:
        notify(f"Skipped: {reason}")
    return logs


def _files_in(path: str, out: str) -> Iterator[str]:
    """Regular files at any depth, except hidden ones and an earlier run's output."""
    if os.path.isfile(path):  # noqa: PTH113
        yield path
        return
    if not os.path.isdir(path):  # noqa: PTH112
        return
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError as error:
        raise SessionizerError(f"Cannot read {path}: {error.strerror}.") from error
    for entry in entries:
        is_output = bool(out) and os.path.realpath(entry) == os.path.realpath(out)
        may_loop = entry.is_symlink() and os.path.isdir(entry)  # noqa: PTH112
        if not (entry.name.startswith(".") or is_output or may_loop):
            yield from _files_in(entry.path, out)


def _absolute(path: str) -> str:
    try:
        return validators.path(path)
    except ValueError as error:
        raise SessionizerError(f"Cannot read a log: {error}.") from None


def _format_of(path: str, options: Options) -> str | None:
    from analytics.sessionizer.formats.registry import IN_DOCKER, detect_format  # Loads Polars.

    log = detect_format(sources.inspect(path), options)
    return log.log_format.removesuffix(IN_DOCKER) if log else None


def _check_given_format(logs: list[str], options: Options, notify: Notify) -> None:
    """A format that fits no file is a mistake, even if the files can be read without it."""
    from analytics.sessionizer.formats.registry import CUSTOM  # Loads Polars.

    found = {sources.display_name(log): _format_of(log, options) for log in logs}
    others = {name: known for name, known in found.items() if known not in (CUSTOM, None)}
    for name, known in others.items():
        if CUSTOM not in found.values():
            raise SessionizerError(
                f"The log format fits no line at the start of {name}, "
                f"which can be read without it ({known})."
            )
        notify(f"The log format does not fit {name}, which is read as {known}.")


@contextmanager
def _spooled(given: str, options: Options) -> Iterator[str]:
    """Copy a pipe into the output folder, which every worker can see and which has room."""
    name = "standard input" if given == STANDARD_INPUT else given
    parent = make_output_folder(options) if options.out else None
    with TemporaryDirectory(prefix=sources.SPOOL_PREFIX, dir=parent) as folder:
        copy = Path(folder) / quote(os.fsencode(name), safe="")
        try:
            with _opened(given) as pipe, copy.open("wb") as file:
                if pipe.isatty():
                    raise SessionizerError(f"Nothing is piped in: {name} is a terminal.")
                if file.write(pipe.read(SPOOLED_BEFORE_CHECK)) == SPOOLED_BEFORE_CHECK:
                    file.flush()
                    _format_of(str(copy), options)  # Stops an endless stream that is not a log.
                while block := pipe.read(MEBIBYTE):
                    file.write(block)
        except OSError as error:
            raise SessionizerError(f"Cannot copy {name}: {error.strerror or error}.") from error
        yield str(copy)


@contextmanager
def _opened(given: str) -> Iterator[BinaryIO]:
    if given != STANDARD_INPUT:
        with Path(given).open("rb") as pipe:
            yield pipe
    elif hasattr(sys.stdin, "buffer"):
        yield sys.stdin.buffer
    else:
        raise SessionizerError("There is no standard input to read.")


def _looks_ordinary(log: str, site: str) -> bool:
    """Whether the log starts with common or combined lines, from many clients, for this site."""
    start = sources.read_start(sources.inspect(log), _QUICK_CHECK_BYTES)
    text = start.decode(errors="replace")
    clients, lines = Counter(_PLAIN_LINE.findall(text)), text.count("\n")
    if 2 * clients.total() <= lines or 5 * max(clients.values()) > 4 * lines:
        return False
    if 2 * len(_NAMES_PROXY.findall(text)) > lines:
        return False
    return '"http' not in text or bool(re.search(f'//{uris.host_pattern(site)}[/"]', text))
