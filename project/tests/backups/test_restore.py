"""The real commands, from one kind of database to the other and back."""

import gzip
import os
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.db.utils import ConnectionHandler
from django.utils import timezone
from redis import Redis

from accounts.models import Member
from analytics.visits.models import Site as AnalysedSite
from core import hold
from core.db import execute, fetch
from core.errors import Refusal
from project.backups import backup, restore, upgrades
from project.home import Home
from project.tests import homes, scenarios
from project.tests.sites import Site, eventually, external_servers

pytestmark = pytest.mark.slow


def run(site, *arguments):
    done = site.run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(site, *arguments, **settings):
    done = site.run(*arguments, **settings)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.fixture
def source(tmp_path):
    """The demo on SQLite, with its archive and a description of all that it holds."""
    with Site(tmp_path, home="source", database="sqlite") as site:
        token = site.call(scenarios.fill_with_the_demo_and_awkward_values)
        run(site, "build_visits")
        (site.home / ".env").write_text("BOOKHALL_INBOX_CAP=7\n")
        site.token, site.archive = {"Authorization": f"Bearer {token}"}, site.folder / "site.tar.gz"
        run(site, "backup", site.archive)
        site.described = site.call(scenarios.describe_everything)
        yield site


@pytest.fixture
def archive(ann, tmp_path):
    """Of the tests' own site, which is quick to take."""
    backup.back_up(settings.HOME, tmp_path / "small.tar.gz")
    return tmp_path / "small.tar.gz"


@pytest.fixture
def empty_database(db):
    if os.environ.get("TEST_DATABASE") == "sqlite":
        pytest.skip("needs a database server")
    execute("CREATE DATABASE restored CHARACTER SET utf8mb4")
    servers = external_servers()
    yield servers | {"DATABASE_URL": servers["DATABASE_URL"].removesuffix("bookhall") + "restored"}
    execute("DROP DATABASE restored")


def test_a_site_goes_to_mysql_and_back_whole(source, tmp_path):
    assert source.described["messenger_message"][0] > 0
    assert any(name.startswith("analytics/days/") for name in source.described)
    with Site(tmp_path, home="mysql") as middle, Site(tmp_path, home="sqlite") as last:
        assert "env-from-backup" in run(middle, "restore", source.archive, "--mysql")
        assert (middle.home / "env-from-backup").read_text() == "BOOKHALL_INBOX_CAP=7\n"
        assert not (middle.home / ".env").exists()
        assert (middle.home / "secret-key").stat().st_mode & 0o077 == 0
        run(middle, "backup", "again.tar.gz")
        assert middle.call(scenarios.describe_everything) == source.described
        assert not (middle.home / "bookhall.sqlite3").exists()

        middle.up()
        assert middle.get("/api/v1/me", headers=source.token).json()["username"] == "demo-jo"
        assert middle.get("/api/v1/books?tags=adventure").json()["count"] > 0
        assert middle.get("/api/v1/ranking").status_code == 200
        assert "is running" in refusal(middle, "restore", source.archive)
        run(middle, "repair", "--check")
        assert middle.call(scenarios.add_member, "next") == 7001

        run(last, "restore", "again.tar.gz")
        assert "already has data" in refusal(last, "restore", source.archive)
        assert last.call(scenarios.describe_everything) == source.described
        assert last.call(scenarios.add_member, "next") == 7001


def test_a_killed_restore_onto_named_servers_runs_again(archive, empty_database, ann, tmp_path):
    redis = Redis(unix_socket_path=str(settings.HOME.redis_socket), db=4)
    redis.mset({"shop:listed": "of an earlier site", "another-program": 1})
    with Site(tmp_path, **empty_database) as site:
        first = subprocess.Popen([site.program, "restore", archive], env=site.env)
        eventually(lambda: fetch("SHOW TABLES FROM restored LIKE 'accounts_member'"))
        first.kill()
        first.wait()
        (site.home / "media").mkdir(exist_ok=True)
        (site.home / "media/half.webp").touch()
        assert "has not finished" in refusal(site, "backup", "half.tar.gz")
        assert "already has data" in refusal(site, "restore", archive, **external_servers())
        assert Member.objects.get() == ann

        run(site, "restore", archive)
        assert not (site.home / "media/half.webp").exists()
    assert [name for (name,) in fetch("SELECT username FROM restored.accounts_member")] == ["ann"]
    assert redis.mget("shop:listed", "another-program") == [None, b"1"]


def test_another_programs_database_is_refused(archive, empty_database, tmp_path):
    execute("CREATE TABLE restored.invoices (id INT)")
    with Site(tmp_path, **empty_database) as site:
        assert "the table invoices" in refusal(site, "restore", archive)


def test_the_redis_of_a_running_site_is_refused(archive, empty_database, tmp_path):
    with Site(tmp_path, home="live", **external_servers()) as live:
        live.up("--only", "worker")
        eventually(lambda: "is set up as this machine is" in live.run("doctor").stdout)
        with Site(tmp_path, **empty_database) as site:
            assert "running on the Redis" in refusal(site, "restore", archive)


def schema_of(database):
    with closing(ConnectionHandler({"default": database})["default"]) as other, other.cursor() as c:
        look, schema = other.introspection, set()
        for table in look.table_names():
            for x in look.get_table_description(c, table):
                schema.add((table, x.name, x.type_code, x.display_size, x.null_ok, x.collation))
            for x in look.get_constraints(c, table).values():
                schema.add((table, *x["columns"], x["unique"], x["check"], x["foreign_key"]))
        return schema


def test_restored_tables_are_the_same_as_migrated_ones(archive, empty_database, tmp_path):
    execute("ALTER DATABASE restored COLLATE utf8mb4_unicode_ci")
    with Site(tmp_path, **empty_database) as site:
        run(site, "restore", archive)
    migrated = schema_of({**connection.settings_dict})
    assert len(migrated) > 500
    # A migration gave each of these foreign keys an index with a name of its own.
    harmless = {
        ("mfa_authenticator", "user_id", False, False, None),
        ("shop_chapter", "manuscript_id", False, False, None),
        ("shop_savedline", "member_id", False, False, None),
    }
    # MariaDB drops "not negative" when a column is widened. These are unsigned in any case.
    harmless |= {
        ("analytics_logimport", "progress", False, True, None),
        ("accounts_mail", "attempts", False, True, None),
        ("shop_book", "stock", False, True, None),
    }
    assert schema_of(connection.settings_dict | {"NAME": "restored"}) ^ migrated <= harmless


def test_a_site_with_data_is_left_as_it_is(archive, empty_site):
    empty_site.token_header("ann")
    key = (empty_site.home / "secret-key").read_text()
    for options in ([], ["--mysql"]):
        assert "the table accounts_" in refusal(empty_site, "restore", archive, *options)
    assert (empty_site.home / "secret-key").read_text() == key
    assert not list(empty_site.home.glob("*mysql*"))


def test_a_damaged_archive_leaves_the_home_empty(archive, new_site):
    (new_site.folder / "cut.tar.gz").write_bytes(archive.read_bytes()[:-1])
    assert "cut off" in refusal(new_site, "restore", "cut.tar.gz", "--mysql")
    assert "no file" in refusal(new_site, "restore", "absent.tar.gz")
    assert {each.name for each in new_site.home.iterdir()} == {
        "logs",
        "run",
        "secret-key",
        "static",
    }


def test_a_home_that_was_only_started_and_looked_at_is_empty(archive, new_site):
    assert "no site in" in refusal(new_site, "backup", archive)
    homes.copy_part("bookhall.sqlite3", new_site.home)
    new_site.up().get("/books/?q=moby", headers={"User-Agent": "Mozilla/5.0 Firefox/120.0"})
    eventually(lambda: list(new_site.home.glob("analytics/logs/this-site/*.log")))
    new_site.interrupt()
    new_site.call(scenarios.run_scheduled_tasks)
    run(new_site, "build_visits")

    run(new_site, "restore", archive)
    assert new_site.call(scenarios.count_members) == 1
    assert not (new_site.home / "recommendations").exists()
    [kept] = new_site.home.glob("backups/before-restoring-*.tar.gz")
    assert b"GET /books/?q=moby" in gzip.decompress(kept.read_bytes())


def test_the_shared_folder_of_another_site_is_refused(archive, new_site, tmp_path):
    log = tmp_path / "shared/analytics/logs/this-site/2026-01-01.log"
    log.parent.mkdir(parents=True)
    log.touch()
    said = refusal(new_site, "restore", archive, BOOKHALL_SHARED=str(tmp_path / "shared"))
    assert "holds visits" in said and log.exists()


def test_another_sites_traffic_is_data(db):
    AnalysedSite.own()
    restore.require_no_rows(connection)
    AnalysedSite.objects.create(host="other.example")
    with pytest.raises(Refusal, match="analytics_site"):
        restore.require_no_rows(connection)


@pytest.mark.parametrize("name", ["media/a.webp", "files/a.epub", "analytics/logs/others/a/1.log"])
def test_a_file_that_was_brought_in_is_data(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).touch()
    with pytest.raises(Refusal, match=name):
        restore.require_no_files(Home(tmp_path))


def test_a_redis_that_stalls_is_waited_for(db):
    with restore._connect_to_redis(settings.REDIS_URL) as redis:
        redis.set("shop:listed", "of an earlier site")
        redis.client_pause(int(1500 * settings.REDIS_OPTIONS["socket_timeout"]))
        restore._clear_redis(redis)
        assert not redis.exists("shop:listed")


def test_moving_from_sqlite_never_replaces_data_in_mariadb(ann, tmp_path):
    """As when someone deletes `use-mysql`, runs a command, and then asks for --mysql again."""
    home = Home(tmp_path)
    home.sqlite_file.touch()
    with pytest.raises(Refusal, match="both SQLite and MariaDB"):
        upgrades._move_to_mysql(home)
    assert Member.objects.get() == ann
    assert not home.mysql_marker.exists()


def test_order_numbers_given_out_after_the_backup_never_come_again(make_book, make_order, tmp_path):
    book = make_book("a")
    make_order({book: 1})
    backup.back_up(settings.HOME, archive := tmp_path / "shop.tar.gz")
    used = [make_order({book: 1}).pk]
    for home in ("first", "second"):
        with Site(tmp_path, home=home) as site:
            assert "wait until you release" in run(site, "restore", archive)
            used.append(site.call(scenarios.copy_the_order))
    assert used == sorted(set(used))
    assert "on hold" in run(site, "doctor")
    assert "are released" in run(site, "release")
    assert "on hold" not in run(site, "doctor")


def test_a_restored_site_notices_that_its_nightly_backup_has_not_resumed(db, tmp_path, monkeypatch):
    made_at = timezone.now() - timedelta(days=3, hours=1)
    with monkeypatch.context() as earlier:
        earlier.setattr(timezone, "now", lambda: made_at)
        backup.back_up(settings.HOME, archive := tmp_path / "shop.tar.gz")
    with Site(tmp_path) as site:
        run(site, "restore", archive)
        done = site.run("doctor")
    assert done.returncode == 1 and "The last backup is 3\xa0days" in done.stdout


def test_the_owner_releases_mail_and_refunds_from_the_first_screen(staff_client):
    assert "on hold" not in staff_client.get("/admin/").text
    hold.begin()
    assert "Mail and refunds are on hold" in staff_client.get("/admin/").text
    staff_client.post("/admin/release/")
    assert not hold.is_on()
