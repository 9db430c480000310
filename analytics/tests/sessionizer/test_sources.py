import bz2
import gzip
import lzma

import polars as pl
import pytest

from analytics.sessionizer import mapper, sources
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import MEBIBYTE
from analytics.tests.sessionizer.helpers import NOON, line, write_log

WALK = [line(f"/{n}", n, f"/{n - 1}") for n in range(6)]
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


def test_hits_are_ordered_by_instant_whatever_their_zone(run):
    output = run(line("/b", 5, "/a", zone=-8), line("/a", 0, zone=5.5))
    assert output.rows("paths")[0]["start"] == "2024-03-01T12:00:00Z"
    assert output.paths == ["/a|/b"]


def test_a_visit_spread_over_files_is_one_in_either_order(tmp_path, run_files):
    one, other = write_log(tmp_path / "1", WALK[::2]), write_log(tmp_path / "2", WALK[1::2])
    assert run_files(one, other).paths == ["/0|/1|/2|/3|/4|/5"]
    assert run_files(other, one).files == run_files(one, other).files


def test_ties_follow_lines_then_first_timestamps_then_names(tmp_path, run_files):
    logs = [
        write_log(tmp_path / "b.log", [line("/5", 9)]),
        write_log(tmp_path / "a.log", [line("/4", 9), line("/3", 9)]),
        write_log(tmp_path / "z.log", [line("/1", 0), line("/2", 9)]),
    ]
    assert run_files(*logs).paths == ["/1", "/2", "/4", "/3", "/5"]


def test_a_file_named_twice_is_read_once(tmp_path, run_files):
    log = write_log(tmp_path / "access.log", WALK)
    (tmp_path / "link").symlink_to(log)
    assert run_files(log, log, tmp_path / "link").summary["lines"] == 6


def test_an_empty_file_and_an_unended_last_line_are_read(tmp_path, run_files):
    (tmp_path / "empty").touch()
    (tmp_path / "unended").write_text(line())
    assert run_files(tmp_path / "empty").summary["lines"] == 0
    assert run_files(tmp_path / "empty", tmp_path / "unended").paths == ["/a"]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_archives_are_known_by_their_contents(tmp_path, run_files, compress, monkeypatch):
    log = write_log(tmp_path / "access.log", WALK)
    (tmp_path / "archive").write_bytes(compress(log.read_bytes()))
    expected = run_files(log).files
    monkeypatch.setattr(mapper, "PIECE_BYTES", 200)
    monkeypatch.setattr(mapper, "BLOCK_BYTES", 100)
    assert run_files(tmp_path / "archive").files == expected


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_cut_off_archive_fails_and_writes_nothing(tmp_path, run_files, compress):
    archive = compress(write_log(tmp_path / "access.log", WALK).read_bytes())
    (tmp_path / "archive").write_bytes(archive[:-12])
    with pytest.raises(SessionizerError, match="archive is cut off"):
        run_files(tmp_path / "archive")
    assert not list((tmp_path / "out-0").iterdir())


def test_an_archive_that_expands_too_far_is_refused(tmp_path, run_files, monkeypatch):
    monkeypatch.setattr(sources, "EXPANSION_ALLOWANCE", MEBIBYTE)
    (tmp_path / "bomb").write_bytes(gzip.compress(f"{line()}\n".encode() + bytes(8 * MEBIBYTE)))
    with pytest.raises(SessionizerError, match="expands to more than 500 times"):
        run_files(tmp_path / "bomb")


def test_an_endless_line_is_never_held_whole(tmp_path):
    log = write_log(tmp_path / "access.log", ["a" * 3 * MEBIBYTE, "next"])
    first, second = sources.read_blocks(sources.inspect(str(log)), block_bytes=1000)
    assert sources.MAX_LINE_BYTES < len(first) < 2 * sources.MAX_LINE_BYTES
    assert second == b"next\n"


def test_csv_cells_cannot_run_as_formulas(run):
    users = ["=1+1", "'=1+1", "@SUM(A1)", "+821012345678", "o'neil"]
    output = run(*(line(user=user) for user in users), "-cmd|' /C calc'!A0")
    assert set(output.visitors) == {"'=1+1", "''=1+1", "'@SUM(A1)", "+821012345678", "o'neil"}
    assert output.column("rejected", "text") == ["'-cmd|' /C calc'!A0"]


def test_parquet_holds_exact_typed_values(run):
    output = run(line(user="=1+1"), output_format="parquet")
    assert set(output.files) == {
        "paths.parquet",
        "visits.parquet",
        "rejected.parquet",
        "summary.json",
        "report.html",
    }
    assert pl.read_parquet(output.folder / "visits.parquet").rows() == [
        (
            "=1+1",
            1,
            NOON,
            NOON,
            1,
            "/a",
            "/a",
            "first_hit",
            "/a",
            "Direct",
            None,
            None,
            None,
            "Desktop",
            None,
        )
    ]


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_every_stream_of_an_archive_is_read(tmp_path, run_files, compress, padding):
    log = tmp_path / "access.log"
    log.write_bytes(b"".join(compress(f"{text}\n".encode()) + bytes(padding) for text in WALK))
    assert run_files(log).paths == ["/0|/1|/2|/3|/4|/5"]


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("at", [0, 20, 60])
def test_damage_to_a_later_stream_ends_the_run(tmp_path, run_files, compress, at):
    sound = compress(f"{line()}\n".encode())
    damaged = bytearray(sound)
    damaged[at] ^= 0xFF
    (log := tmp_path / "access.log").write_bytes(sound + damaged + sound)
    with pytest.raises(SessionizerError, match=r"damaged archive|cut off"):
        run_files(log)


def test_a_hard_linked_log_is_read_once(tmp_path, run_files):
    log = write_log(tmp_path / "access.log", WALK)
    (link := tmp_path / "link.log").hardlink_to(log)
    assert run_files(log, link).summary["lines"] == len(WALK)
