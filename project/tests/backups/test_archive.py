import gzip
import os
import random
import subprocess
import tarfile
import tracemalloc
from dataclasses import replace

import pytest
from rich.progress import Progress

from core.errors import Refusal
from project.backups import restore
from project.backups.archive import Manifest, Reader, Writer

EMPTY = Manifest("2026-01-01T00:00:00+00:00", migrations=[], columns={}, last_ids={})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.tar.gz"


def write(path, files, manifest=EMPTY):
    with path.open("wb") as output:
        archive = Writer(output, manifest)
        for name, content in files.items():
            archive.add_bytes(name, content)
        archive.finish()


def read(path):
    with path.open("rb") as file:
        archive = Reader(path, file, Progress(disable=True))
        restore.check_archive(archive)
        return {entry.name: entry.content.read() for entry in archive.entries("")}


def test_it_reads_back_and_tar_unpacks_it(path, tmp_path):
    files = {
        "media/a.webp": random.Random(0).randbytes(3_000_000),
        f"files/{'𠮷📚' * 30}.txt": b"text",
        "files/empty": b"",
    }
    write(path, files)
    assert read(path) == files
    done = subprocess.run(["tar", "-xzf", path, "-C", tmp_path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert {name: (tmp_path / name).read_bytes() for name in files} == files


def test_no_changed_byte_and_no_cut_is_taken_for_data(path):
    files, harmless = {"media/a.webp": b"picture", "secret-key": b"key"}, 0
    write(path, files)
    whole = path.read_bytes()
    for place, byte in enumerate(whole):
        path.write_bytes(whole[:place])
        with pytest.raises(Refusal, match="damaged"):
            read(path)
        path.write_bytes(whole[:place] + bytes([byte ^ 1]) + whole[place + 1 :])
        try:
            assert read(path) == files
            harmless += 1  # Such as the time in a gzip header.
        except Refusal as refusal:
            assert "damaged" in str(refusal)
    assert harmless < len(whole) / 5


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_it_may_be_gunzipped_or_gzipped_again_but_not_changed(path, packed):
    write(path, {"media/a.webp": b"picture"})
    tar = gzip.decompress(path.read_bytes())
    path.write_bytes(packed(tar))
    assert read(path) == {"media/a.webp": b"picture"}
    for damaged in (tar.replace(b"picture", b"pasture"), tar[:-1], tar[:-64], tar + b"\0"):
        path.write_bytes(packed(damaged))
        with pytest.raises(Refusal, match="cut off, or has changed"):
            read(path)


NOT_BACKUPS = [b"", b"sku,title\n", gzip.compress(b"{}", mtime=0), b"PK\3\4" * 99]


@pytest.mark.parametrize("content", NOT_BACKUPS)
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(Refusal, match="not a Bookhall backup"):
        read(path)


@pytest.mark.parametrize(
    "name",
    ["../x", "/x", "media/../../x", "media//x", "media", ".env", "run/x", "tables/x/0.jsonl"],
)
def test_a_name_outside_the_sites_folders_is_refused(path, name):
    write(path, {name: b"x"})
    with pytest.raises(Refusal, match="has no place"):
        read(path)


def test_a_link_is_refused(path):
    link = tarfile.TarInfo("media/link")
    link.type, link.linkname = tarfile.SYMTYPE, ".."
    with path.open("wb") as output:
        archive = Writer(output, EMPTY)
        archive._write(link.tobuf())
        archive.finish()
    with pytest.raises(Refusal, match="not a plain file"):
        read(path)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 2}, "later version"),
        ({"migrations": ["shop.9999_future"]}, "later version"),
        ({"columns": {"shop_book": ["id"]}}, "not those of its migrations"),
    ],
)
def test_a_manifest_that_this_version_cannot_load_is_refused(path, change, said):
    write(path, {}, replace(EMPTY, **change))
    with pytest.raises(Refusal, match=said):
        read(path)


def test_a_large_file_streams_and_keeps_its_time(path, tmp_path):
    (log := tmp_path / "log").touch()
    os.truncate(log, 64 * 2**20)
    os.utime(log, ns=(0, 1_700_000_000_123_456_789))
    tracemalloc.start()
    try:
        with path.open("wb") as output, log.open("rb") as file:
            archive = Writer(output, EMPTY)
            archive.add_file("analytics/log", file)
            archive.finish()
        with path.open("rb") as file:
            [entry] = Reader(path, file, Progress(disable=True)).entries("")
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()
    assert entry.written_ns == log.stat().st_mtime_ns
