"""Lines in the format that their server was configured with."""

import polars as pl

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import json_line, ncsa_line
from analytics.sessionizer.formats.assembly import assemble, because, trimmed
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.formats.layout import layout_of
from analytics.sessionizer.formats.roles import ROLES

_UNESCAPE = {"default": ncsa_line.unescaped_text, "json": json_line.unescape}

_text = pl.col("text")


class Custom:
    """Matched by Polars, whose regular expressions take linear time on any line."""

    def __init__(self, log_format: str) -> None:
        self._layout = layout_of(log_format)
        try:
            self.parse(pl.DataFrame({"line": [1], "text": ["-"]}))
        except pl.exceptions.ComputeError as error:
            cause = str(error).splitlines()[0]
            raise SessionizerError(f"The log format cannot be used: {cause}") from error

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.with_columns(trimmed(_text))
        fields = lines["text"].str.extract_groups(self._layout.pattern).struct.unnest()
        rejection = (
            pl.when(_text == "")
            .then(because(Rejection.BLANK))
            .when(fields[:, 0].is_null())
            .then(because(Rejection.UNRECOGNISED))
        )
        if self._layout.time_spelling:
            fields = fields.with_columns(time=pl.concat_str(pl.col("^clock.*$"), separator=" "))
        fields = pl.DataFrame([self._unescaped(field) for field in fields if field.name in ROLES])
        if self._layout.decodes_paths:
            path = pl.col("target").str.replace_many(["%", "?", "#"], ["%25", "%3F", "%23"])
            fields = fields.with_columns(path)
        fields = fields.hstack(lines.select("line", rejection=rejection))
        return assemble(fields, self._layout.time_spelling)

    def _unescaped(self, field: pl.Series) -> pl.Series:
        escaped = field.filter(field.str.contains("\\", literal=True)).unique()
        if escaped.is_empty() or self._layout.escape not in _UNESCAPE:
            return field
        unescape = _UNESCAPE[self._layout.escape]
        return field.replace(escaped, pl.Series([unescape(value) for value in escaped]))
