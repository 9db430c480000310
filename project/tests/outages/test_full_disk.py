"""A real site on a small disk of its own, which is then filled."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest
from redis import Redis, ResponseError

from core.files import SPARE_BYTES
from project.home import Home
from project.tests.sites import Site, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    (disk := (folder := tmp_path_factory.mktemp("full")) / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    try:
        with Site(folder, home="disk/home", database="mysql") as site:
            site.disk, site.token = disk, site.up().token_header("ann")
            yield site
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def filled(site, *, but=0):
    filler = site.disk / "filler"
    try:
        with suppress(OSError), filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(site.disk).free - but)
        yield
    finally:
        filler.unlink()


def test_a_backup_stops_before_it_fills_the_disk(site):
    (site.home / "files").mkdir(exist_ok=True)
    (site.home / "files" / "large.epub").write_bytes(bytes(SPARE_BYTES // 2))
    with filled(site, but=SPARE_BYTES + SPARE_BYTES // 4):
        done = site.run("backup", site.disk / "shop.tar.gz")
    assert done.returncode == 1 and "No space left" in done.stderr
    assert sorted(each.name for each in site.disk.iterdir()) == ["home"]


def test_on_a_full_disk_backups_and_uploads_say_so_and_the_database_is_restarted(site):
    redis = Redis(unix_socket_path=str(Home(site.home).redis_socket))

    def redis_refuses_writes():
        try:
            redis.set("padding", bytes(100_000))
        except ResponseError:
            return True

    with filled(site):
        eventually(redis_refuses_writes)
        done = site.run("backup", site.disk / "shop.tar.gz")
        assert done.returncode == 1 and "No space left" in done.stderr, done.stderr
        assert site.run("backup", site.folder / "elsewhere.tar.gz").returncode == 0
        upload = {"files": {"file": ("library.csv", "Title\nKim\n")}}
        by_page = site.request("POST", "/shelves/import/", **upload)
        by_api = site.request("POST", "/api/v1/library-import", headers=site.token, **upload)
        for answer in (by_page, by_api):
            assert answer.status_code == 507 and "No space left" in answer.text
        assert site.get("/healthz").status_code == 503
        (killed := psutil.Process(site.pid("mysql"))).kill()
    eventually(lambda: site.pid("mysql") not in (None, killed.pid) and site.is_healthy())
