import bz2
import gzip
import random
from itertools import pairwise, permutations
from pathlib import Path

import pytest

from analytics.imports import dedup
from analytics.imports.models import LogImport
from analytics.logs.files import log_folder
from analytics.tests.imports.helpers import create_import, finish, import_logs, pages, stored, text
from analytics.tests.sessionizer.helpers import SITE, line
from core.tests.jobs import Killed, expire_leases

pytestmark = pytest.mark.usefixtures("db")

A, B, C = (line(f"/{name}", at) for at, name in enumerate("abc"))


def test_an_import_with_nothing_new_leaves_the_days_file_alone():
    import_logs([A, B])
    [file] = log_folder(SITE).glob("*.log.gz")
    before = file.stat()
    assert import_logs([A, B], [A]).seen == 3
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("files", list(permutations([[A, B], [B, C], [A, B, B, C]], 2)))
def test_identical_lines_either_side_of_a_rotation_are_two_hits(files):
    for file in (*files, *files):
        import_logs(file)
    assert pages(stored()) == ["/a", "/b", "/b", "/c"]


def test_files_that_overlap_within_one_second_are_no_rotation():
    twin = line("/twin", 1)
    import_logs([A, B, twin], [B, twin, C])
    assert pages(stored()) == ["/a", "/b", "/c", "/twin"]


@pytest.mark.parametrize("came_from", ["/", None])
@pytest.mark.parametrize("cut_first", [True, False])
def test_half_a_line_is_never_a_hit_of_its_own(came_from, cut_first):
    extra = "678" if came_from is None else " 0.125"
    lines = [line(f"/{at}", at, came_from) + extra for at in range(2)]
    whole, result_at = text(lines), len(lines[0]) + lines[1].index(" 200 ")
    cuts = [whole[:end] for end in [result_at + 4, result_at + 7, result_at + 12, -6, -3]]
    for files in (cuts, [whole]) if cut_first else ([whole], cuts):
        import_logs(*files)
    assert pages(stored()) == ["/0", "/1"]


def test_a_whole_last_line_needs_no_line_break():
    assert import_logs(text([A, B])[:-1]).new == 2


def test_other_settings_do_not_make_old_lines_new(settings):
    lines = [line(client="10.0.0.2", at=11 * 3600) + ' "198.51.100.7"']
    import_logs(lines)
    settings.TIME_ZONE, settings.MASK_BYTES, settings.SECRET_KEY = "Asia/Seoul", 1, "another"
    assert import_logs(lines).new == 0
    again = import_logs(lines, trusted_proxies=["10.0.0.0/8"])
    assert (again.new, again.removed) == (1, 1)
    assert [kept.split()[0] for kept in stored()] == ["198.51.100.0"]


@pytest.mark.parametrize("seed", range(5))
def test_any_copies_of_a_log_in_any_order_count_each_line_once(seed, monkeypatch):
    monkeypatch.setattr(dedup, "PART_LINES", 40)
    chance, at, log = random.Random(seed), 12 * 3600 - 30, []
    for _ in range(60):  # Across midnight, with repeats in a second.
        at += 1
        log += [line(f"/{at}", at)] * chance.choice([1, 1, 2, 3])
    seams = [0, *range(chance.randint(8, 20), len(log) - 8, chance.randint(15, 30)), len(log)]
    rotated = [text(log[start:stop]) for start, stop in pairwise(seams)]
    shorter = [file[: chance.randint(len(A) + 9, len(file))] for file in rotated]
    joined = [b"".join(rotated[n : n + 2]) for n in chance.sample(range(len(rotated)), 2)]
    disguises = [bytes, gzip.compress, bz2.compress, lambda b: b.replace(b"\n", b"\r\n")]
    disguises.append(lambda b: b"\0" * 99 + b)  # As copytruncate leaves it.
    files = [chance.choice(disguises)(file) for file in (*rotated, *shorter, *joined, rotated[0])]
    chance.shuffle(files)

    imports = [import_logs(*files[n::3]) for n in range(3)]

    assert pages(stored()) == pages(log)
    assert sum(job.new for job in imports) == len(log)
    assert all(j.lines == j.new + j.seen + j.filtered_lines + j.rejected_lines for j in imports)


def test_two_imports_at_once_count_each_line_once(race):
    log = [line(f"/{at}", at * 600) for at in range(500)]
    both = [create_import(log[:400]), create_import(log)]
    race([lambda job=job: LogImport.run(job.pk, starts_build=False) for job in (*both, *both)])
    assert pages(stored()) == pages(log)


@pytest.mark.parametrize("renames", range(6))
def test_a_worker_that_dies_at_any_move_loses_and_doubles_nothing(renames, monkeypatch):
    log = [A, B, line("/next-day", 86400), line("/last", 86401)]
    import_logs(log[:1])
    job, replace, left = create_import(log[:3]), Path.replace, iter(range(renames))

    def dying(path, target):
        if next(left, None) is None:
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        finish(job)
    import_logs(log)
    expire_leases(LogImport)
    assert finish(job).is_done
    assert pages(stored()) == pages(log)


def test_after_its_lines_expire_a_day_is_neither_doubled_nor_rebuilt_from_a_part():
    import_logs([A, B])
    for file in log_folder(SITE).glob("*.log.gz"):
        file.unlink()
    again = import_logs([A, B, C, line("/next-day", 86400)])
    assert (again.new, again.seen, again.filtered) == (1, 2, {"expired_day": 1})
    assert pages(stored()) == ["/next-day"]
