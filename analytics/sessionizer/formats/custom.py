"""Any other format, given as an Apache `LogFormat` or an nginx `log_format`."""

import re
from typing import NamedTuple

import polars as pl

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats.base import (
    ROLES,
    Rejection,
    build_records,
    missing_field,
    rejected_as,
    role_positions,
    trim_line,
)
from analytics.sessionizer.formats.json_lines import unescape
from analytics.sessionizer.formats.layout import (
    NUMBER,
    REST,
    UNQUOTED,
    WORD,
    Layout,
    Segment,
    with_rest,
)
from analytics.sessionizer.formats.ncsa import unescaped_text

_UNESCAPE = {"default": unescaped_text, "json": unescape}

_text = pl.col("text")

_NGINX_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
_APACHE_DIRECTIVE = re.compile(r"%[<>!,0-9]*(?:\{([^}]*)\})?[<>]?(\^[a-z]{2}|[A-Za-z%])")
# Apache's directives under nginx's names.
_APACHE = {
    "a": "remote_addr",
    "h": "remote_host",
    "u": "remote_user",
    "r": "request",
    "m": "request_method",
    "U": "uri",
    "q": "query",
    "s": "status",
    "V": "host",
    "v": "server_name",
    "p": "server_port",
    "b": "bytes_sent",
}
_STRFTIME = {
    **dict.fromkeys("dmyHIMS", "[0-9]{2}"),
    **dict.fromkeys("aAbBhpZ", "[A-Za-z]+"),
    "e": "[ 0-9][0-9]",
    "Y": "[0-9]{4}",
    "z": "[+-][0-9]{2}:?[0-9]{2}",
    "F": "[0-9-]{10}",
    "D": "[0-9/]{8}",
    "T": "[0-9:]{8}",
    "R": "[0-9:]{5}",
    "3f": "[0-9]{3}",
    "6f": "[0-9]{6}",
}
_FRACTIONS = {"msec_frac": "%3f", "usec_frac": "%6f"}
# The year, month, day and hour.
_NEEDED_IN_A_TIME = ("%[YyFD]", "%[mbBhFD]", "%[deFD]", "%[HTR]|%I.*%p")

_IN_QUOTES = r'(?:[^"\\]|\\.)'
_UPSTREAM = r"\S*?(?:(?:,| :) \S*?)*"  # A value for each server that was tried.
_HOP = r'[^\s,"]*?'
_HOST = r'[^\s/"]*?'
_PORT = f"{NUMBER}?"
_CHAIN = rf"{_HOP}(?:, ?{_HOP})*?"
_SHAPES = {
    "time_local": r"[0-9]{2}/[A-Za-z]{3}/[0-9:]{13}(?:\.[0-9]+)?(?: [+-][0-9]{4})?",
    "time_iso8601": r"[0-9-]{10}T[0-9:]{8}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{5})",
    "msec": r"[0-9]+(?:\.[0-9]+)?",
    "status": "[0-9]{3}",
    "request_method": "[A-Z_-]*",
    "scheme": "[a-z]*",
    "syslog": r"(?:.*?: )?",  # The prefix that it may have added.
    "is_args": r"\??",
    "query": r"(?:\?\S*?)?",
    "args": r"\S*?",
    "request_uri": r"(?:[/*]|[a-z]+://)\S*?|-",
    "uri": r"[/*].*?|-",
    **dict.fromkeys(("server_port", "remote_port"), _PORT),
    **dict.fromkeys(("bytes_sent", "body_bytes_sent"), NUMBER),
    **dict.fromkeys(("host", "http_host", "server_name"), _HOST),
    **dict.fromkeys(("remote_addr", "remote_host", "http_x_forwarded_for"), _CHAIN),
}
_AFTER_SLASH = {_SHAPES["request_uri"]: r"\S*?", _SHAPES["uri"]: ".*?"}

_COMMON = '%h %l %u %t "%r" %>s %b'
_COMBINED = f'{_COMMON} "%{{Referer}}i" "%{{User-Agent}}i"'
_NICKNAMES = {"common": _COMMON, "combined": _COMBINED, "vhost_combined": f"%v:%p {_COMBINED}"}

_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*+'"
_STRING = f"{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}"
_COMMENT = r"#[^\n]*+"
_ESCAPE_SETTING = r"(?:escape=(?P<escape>\w+)\s+)?"
_NGINX_END = rf"(?:;\s*(?:{_COMMENT})?)?"
_PASTED = [
    re.compile(pattern, flags=re.DOTALL | re.IGNORECASE)
    for pattern in (
        rf"(?:LogFormat\s+|CustomLog\s+(?:{_DOUBLE_QUOTED}|\S+)\s+)?"
        rf"(?P<strings>{_DOUBLE_QUOTED})(?:\s+[\w=!-]+)*;?",
        rf"log_format\s+[\w.-]+\s+{_ESCAPE_SETTING}"
        rf"(?P<strings>(?:(?:{_STRING}|{_COMMENT})\s*)+){_NGINX_END}",
        rf"(?:[\w.-]+\s+)??{_ESCAPE_SETTING}"
        rf"(?P<strings>(?:(?:{_SINGLE_QUOTED}|{_COMMENT})\s*)+){_NGINX_END}",
    )
]
_ESCAPED = {"t": "\t", "n": "\n"}


class CustomFormat:
    """Matched by Polars, whose regular expressions take linear time on any line."""

    def __init__(self, log_format: str) -> None:
        self._format = compile_format(log_format)
        try:
            self.parse(pl.DataFrame({"line": [1], "text": ["-"]}))
        except pl.exceptions.ComputeError as error:
            cause = str(error).splitlines()[0]
            raise SessionizerError(f"The log format cannot be used: {cause}") from error

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.with_columns(trim_line(_text))
        fields = lines["text"].str.extract_groups(self._format.pattern).struct.unnest()
        rejection = (
            pl.when(_text == "")
            .then(rejected_as(Rejection.BLANK))
            .when(fields[:, 0].is_null())
            .then(rejected_as(Rejection.UNRECOGNISED))
        )
        if self._format.time_format:
            fields = fields.with_columns(time=pl.concat_str(pl.col("^clock.*$"), separator=" "))
        fields = pl.DataFrame([self._unescaped(field) for field in fields if field.name in ROLES])
        if self._format.decodes_paths:
            path = pl.col("target").str.replace_many(["%", "?", "#"], ["%25", "%3F", "%23"])
            fields = fields.with_columns(path)
        fields = fields.hstack(lines.select("line", rejection=rejection))
        return build_records(fields, self._format.time_format)

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        return block, self._format.layouts

    def _unescaped(self, field: pl.Series) -> pl.Series:
        escaped = field.filter(field.str.contains("\\", literal=True)).unique()
        if escaped.is_empty() or self._format.escape not in _UNESCAPE:
            return field
        unescape = _UNESCAPE[self._format.escape]
        return field.replace(escaped, pl.Series([unescape(value) for value in escaped]))


class Field(NamedTuple):
    name: str
    strftime: str = ""


class CompiledFormat(NamedTuple):
    # Has a group for each role. A time in several pieces has `clock0`, `clock1` and so on.
    pattern: str
    time_format: str | None  # The strftime format of those pieces, joined by spaces.
    escape: str
    decodes_paths: bool
    layouts: list[Layout]


def compile_format(pasted: str) -> CompiledFormat:
    """Compile an Apache `LogFormat` or an nginx `log_format` into a regular expression."""
    text, escape = _format_string(pasted)
    parts = _nginx_parts(text) if _NGINX_VARIABLE.search(text) else _apache_parts(text)
    names = tuple(part.name if isinstance(part, Field) else "" for part in parts)
    if not any(names):
        raise SessionizerError(
            "The log format has no fields such as %h or $remote_addr. "
            "Put it in single quotes, so that the shell leaves it alone."
        )
    groups = {at: role for role, at in role_positions(names).items()}
    clocks = {at: p.strftime for at, p in enumerate(parts) if isinstance(p, Field) and p.strftime}
    if "time" in groups.values():
        clocks = {}
    if need := missing_field([*groups.values(), *(["time"] if clocks else [])]):
        raise SessionizerError(f"The log format has no field for the {need}.")
    time_format = " ".join(clocks.values())
    if clocks and not all(re.search(needed, time_format) for needed in _NEEDED_IN_A_TIME):
        raise SessionizerError(f"The log format's time, {time_format}, lacks the date or the hour.")
    groups |= {at: f"clock{number}" for number, at in enumerate(clocks)}
    decodes_paths = any(names[at] == "uri" for at in groups)
    shapes = _shapes(parts, escape)
    pattern = "".join(
        f"(?P<{groups[at]}>{shape})" if at in groups else f"(?:{shape})"
        for at, shape in enumerate(shapes)
    )
    # Fields may have been added at the end, unless the last one could be holding spaces itself.
    last = len(parts) - 2
    is_open_ended = parts[-1] == "" and last in groups and groups[last] != "status"
    layout = _layout(parts, shapes, groups)
    if is_open_ended or escape == "none":
        pattern, layouts = rf"^{pattern}[ \t]*$", [layout]
    else:
        pattern, layouts = rf"^{pattern}(?:[ \t][^\r]*)?$", [layout, with_rest(layout)]
    if names[1] == "syslog":
        layouts = [*((Segment(UNQUOTED, ": "), *each) for each in layouts), *layouts]
    return CompiledFormat(pattern, time_format or None, escape, decodes_paths, layouts)


def _nginx_parts(text: str) -> list[str | Field]:
    pieces = _NGINX_VARIABLE.split(re.sub(r"\$is_args\$(?:args|query_string)", "$query", text))
    parts: list[str | Field] = [pieces[0]]
    for braced, bare, literal in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += [Field((braced or bare).lower()), literal]
    return parts


def _apache_parts(text: str) -> list[str | Field]:
    pieces = _APACHE_DIRECTIVE.split(text)
    parts: list[str | Field] = [pieces[0]]
    for argument, letter, literal in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += [*_apache_directive(letter, argument or ""), literal]
    return parts


def _apache_directive(letter: str, argument: str) -> list[str | Field]:
    if letter == "%":
        return ["%"]
    if letter == "i":
        return [Field("http_" + argument.lower().replace("-", "_"))]
    if (letter, argument) == ("a", "c"):
        return [Field("remote_host")]  # The peer's address. A plain %a takes priority.
    if letter != "t":
        return [Field(_APACHE.get(letter, "unused"))]
    time_format = re.sub("^(?:begin|end)(?::|$)", "", argument)
    if not time_format:
        return ["[", Field("time_local"), "]"]
    if time_format in ("sec", "msec", "usec", "%s"):
        return [Field("msec")]
    return [Field("clock", _FRACTIONS.get(time_format, time_format))]


def _shapes(parts: list[str | Field], escape: str) -> list[str]:
    shapes, quoted = [], False
    for at, part in enumerate(parts):
        if isinstance(part, str):
            shapes.append(pl.escape_regex(part))
            quoted ^= part.count('"') % 2 == 1
        else:
            character = _IN_QUOTES if quoted and escape != "none" else "."
            shapes.append(_shape(part, character, alone=quoted and _fills_quotes(parts, at)))
    return shapes


def _layout(parts: list[str | Field], shapes: list[str], groups: dict[int, str]) -> Layout:
    """Fields with nothing between them make one segment, and so do the pieces of a time."""
    segments, run = list[Segment](), list[int]()
    parts, shapes = parts.copy(), shapes.copy()
    for at in range(1, len(parts) - 2):
        # The slash that begins a path ends the host before it.
        if shapes[at] == _HOST and not parts[at + 1] and shapes[at + 2] in _AFTER_SLASH:
            parts[at + 1], shapes[at + 2] = "/", _AFTER_SLASH[shapes[at + 2]]
    for at, part in enumerate(parts):
        is_in_time = all(groups.get(at + by, "").startswith("clock") for by in (-1, 1))
        if isinstance(part, Field) or is_in_time:
            run.append(at)
        elif segments and not run:
            segments[-1] = segments[-1]._replace(literal=segments[-1].literal + part)
        elif part or at == len(parts) - 1:
            shape = "".join(f"(?:{shapes[n]})" for n in run)
            roles = {groups[n] for n in run if n in groups}
            if not roles and len(run) == 1:
                shape = _skipped_shape(shapes[run[0]], part)
            segments.append(_segment(shape, part, roles, [parts[n] for n in run]))
            run = []
    return tuple(segments)


def _skipped_shape(shape: str, literal: str) -> str:
    """For a field that is not needed, a shape that the scanner knows and that is no looser."""
    if shape == f"{_IN_QUOTES}*" or (shape == ".*?" and literal):
        return UNQUOTED
    if shape == _PORT:
        return NUMBER
    if shape == ".*?" and not literal:
        return REST
    return WORD if shape in (f"{_IN_QUOTES}*?", _UPSTREAM) else shape


def _segment(shape: str, literal: str, roles: set[str], parts: list[str | Field]) -> Segment:
    clocks = {role for role in roles if role.startswith("clock")}
    written = "".join(part if isinstance(part, str) else part.strftime for part in parts)
    if clocks:
        has_seconds = re.search("(?:%T|%M:%S)(?:[.]%[36]f)?(?![.:%])", written)
        roles = roles - clocks | {"time" if has_seconds else "date"}
    spaces = written.count(" ") + parts.count(Field("time_local"))
    return Segment(shape, literal, frozenset(roles), spaces * literal.startswith(" "))


def _fills_quotes(parts: list[str | Field], at: int) -> bool:
    before, after = parts[at - 1], parts[at + 1]
    return isinstance(before, str) and before[-1:] == '"' and after[:1] == '"'


def _shape(field: Field, character: str, *, alone: bool) -> str:
    if field.strftime:
        return re.sub("%([36]f|.?)|.", _strftime_shape, field.strftime, flags=re.DOTALL)
    if alone:
        return f"{character}*?" if character == "." else f"{character}*"
    if field.name.startswith("upstream_"):
        return _UPSTREAM
    return _SHAPES.get(field.name, f"{character}*?")


def _strftime_shape(piece: re.Match[str]) -> str:
    if piece[1] is None:
        return str(pl.escape_regex(piece[0]))
    if piece[1] not in _STRFTIME:
        raise SessionizerError(f"The log format's time uses {piece[0]}, which cannot be read.")
    return _STRFTIME[piece[1]]


def _format_string(pasted: str) -> tuple[str, str]:
    """The format inside a pasted directive, and its nginx escaping: default, json or none."""
    text = re.sub(r"\\\r?\n", "", pasted).strip()  # Apache's continued lines.
    text = _NICKNAMES.get(text.lower(), text)
    escape = None
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in _PASTED)), None):
        pieces = re.findall(f"{_STRING}|{_COMMENT}", match["strings"], flags=re.DOTALL)
        text = "".join(piece[1:-1] for piece in pieces if not piece.startswith("#"))
        escape = match.groupdict().get("escape")
    text = re.sub(r"""\\(["'\\tn])""", lambda code: _ESCAPED.get(code[1], code[1]), text).strip()
    return text, escape or ("json" if text.startswith("{") else "default")
