"""Files that would take gigabytes to read are refused by the real commands, in little memory."""

import bz2
import gzip
import lzma
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from analytics.tests.sessionizer.helpers import SITE, line
from core.tests.memory import MEGABYTE, run_capped
from project.tests.sites import Site

pytestmark = pytest.mark.slow

HEADER = b"title,authors,price\n"
LOG = "".join(f"{line(f'/{n}', n)}\n" for n in range(20_000)).encode()


def repeated(piece, megabytes):
    return piece * (megabytes * MEGABYTE // len(piece))


def packed(compress, piece, megabytes, start=b""):
    """As joined streams, which are quick to make."""
    return compress(start) + compress(repeated(piece, 10)) * (megabytes // 10)


def xlsx(rows):
    workbook, plain, changed = Workbook(), BytesIO(), BytesIO()
    workbook.active.append(["title", "authors"])
    workbook.save(plain)
    with ZipFile(plain) as original, ZipFile(changed, "w", ZIP_DEFLATED) as copy:
        for name in original.namelist():
            part = original.read(name)
            copy.writestr(name, part.replace(b"</sheetData>", rows + b"</sheetData>"))
    return changed.getvalue()


def ods(rows, columns):
    cell = (
        f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
        "<text:p>title</text:p></table:table-cell>"
    )
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    with ZipFile(data := BytesIO(), "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="A">{row}</table:table>')
    return data.getvalue()


TABLES = {
    "commas": (lambda: HEADER + repeated(b",", 100), "line 2 of huge is longer than"),
    "twice as many": (lambda: HEADER + repeated(b",", 200), "line 2 of huge is longer than"),
    "only commas": (lambda: repeated(b",", 100), "line 1 of huge is longer than"),
    "late commas": (lambda: HEADER + b"A,B,1\n" * 50 + repeated(b",", 100), "line 52 of huge"),
    "wide rows": (lambda: HEADER + repeated(b"," * 900_000 + b"\n", 100), "16,384 cells"),
    "empty cells": (lambda: HEADER + repeated(b"," * 999 + b"\n", 100), "50,000,000 cells"),
    "a cell": (lambda: HEADER + b'"' + repeated(b"\xe9", 100) + b'",B,1\n', "is longer than"),
    "a cell of lines": (
        lambda: HEADER + b'"' + repeated(b"word " * 20 + b"\n", 100) + b'",B,1\n',
        "a cell over 131,072 characters",
    ),
    "a row of lines": (lambda: HEADER + repeated(b"," * 99 + b'"\n",', 100), "is longer than"),
    "unclosed quotes": (lambda: HEADER + b'a","b\n' * 150_000, "unclosed quotation mark"),
    "blank lines": (lambda: HEADER + repeated(b"\n", 100), "more than 3,000,000 lines"),
    "gzip": (lambda: packed(gzip.compress, b",", 100, HEADER), "is a gzip file"),
    "xlsx row": (lambda: xlsx(b"<row>" + repeated(b"<c/>", 100) + b"</row>"), "too large"),
    "xlsx blank rows": (lambda: xlsx(repeated(b"<row/>", 100)), "too large"),
    "xlsx cell": (
        lambda: xlsx(b'<row><c t="str"><v>%s</v></c></row>' % repeated(b"a", 100)),
        "too large",
    ),
    "xlsx far cell": (lambda: xlsx(b'<row><c r="AZ1000000"><v>1</v></c></row>'), "too large"),
    "ods repeats": (lambda: ods(1_000_000, 19), "too large"),
}
LOGS = {
    "blank": (lambda: packed(gzip.compress, b"\n", 470), "blank or far too short"),
    "blank, in a log": (lambda: packed(gzip.compress, b"\n", 200, LOG), "blank or far too short"),
    "blank, unpacked": (lambda: LOG + repeated(b"\r\n", 100), "cannot be read"),
    "letters": (lambda: packed(lzma.compress, b"x\n", 200, LOG), "blank or far too short"),
    "junk": (lambda: packed(gzip.compress, b"junk " * 6 + b"\n", 200, LOG), "cannot be read"),
    "long junk": (lambda: packed(gzip.compress, b"junk " * 12 + b"\n", 200, LOG), "cannot be read"),
    "junk, unpacked": (lambda: LOG + repeated(b"junk " * 6 + b"\n", 100), "cannot be read"),
    "long junk, unpacked": (lambda: LOG + repeated(b"junk " * 12 + b"\n", 100), "cannot be read"),
    "one line, unpacked": (lambda: repeated(b"a", 100), "is not a log"),
    "one line": (lambda: packed(gzip.compress, b"a", 610), "is not a log"),
    "one line, in a log": (lambda: packed(gzip.compress, b"a", 610, LOG), "expands to more than"),
    "past the limit": (lambda: packed(lzma.compress, LOG[:999], 610, LOG), "expands to more than"),
    "bzip2": (lambda: packed(bz2.compress, b"a", 610, LOG), "expands to more than"),
}


@pytest.fixture
def site(tmp_path, migrated):
    with Site(tmp_path, **migrated) as site:
        yield site
    (tmp_path / "huge").unlink()


def assert_refused(site, case, command, *options):
    make, cause = case
    (site.folder / "huge").write_bytes(make())
    cost = run_capped(site.program, command, "huge", *options, env=site.env, cwd=site.folder)
    print(
        f"{cost.peak_bytes / MEGABYTE:.0f} MB, {cost.cpu_seconds:.1f} s CPU, {cost.seconds:.1f} s"
    )
    assert cause in " ".join(cost.said.split())
    assert cost.status == 1
    assert cost.peak_bytes < 300 * MEGABYTE


@pytest.mark.parametrize("name", TABLES)
def test_import_books_refuses(site, name):
    assert_refused(site, TABLES[name], "import_books")


def test_import_follows_refuses(site):
    assert_refused(site, TABLES["only commas"], "import_follows")


@pytest.mark.parametrize("name", LOGS)
def test_sessionize_refuses(site, name):
    assert_refused(site, LOGS[name], "sessionize", "--out=visits", "--workers=2")


@pytest.mark.parametrize("name", ["blank", "junk", "past the limit"])
def test_import_logs_refuses(site, name):
    assert_refused(site, LOGS[name], "import_logs", f"--site={SITE}")


def test_a_packed_topology_is_refused_too(site):
    for table, header in (("pages", b"page,words\n"), ("links", b"source,target\n")):
        (site.folder / f"{table}.csv").write_bytes(packed(gzip.compress, b"\n", 470, header))
    case = (lambda: LOG, "expands to more than")
    assert_refused(site, case, "sessionize", "--out=visits", "--topology=.")
