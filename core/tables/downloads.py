"""A table as a download."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from tempfile import TemporaryFile

from django.http import FileResponse

from core.tables.writing import CONTENT_TYPES, Cell, write_table


def table_response(
    filename_stem: str, format: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> FileResponse:
    """Written to disk first, so that a failure is an error page and never half a file."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile())
        write_table(file, format, header, rows)
        on_failure.pop_all()  # The response closes it.
    file.seek(0)
    return FileResponse(
        file,
        as_attachment=True,
        filename=f"{filename_stem}.{format}",
        content_type=CONTENT_TYPES[format],
    )
