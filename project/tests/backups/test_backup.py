"""Backups of a site that is being written to."""

import json
import shutil
import tarfile
from collections import defaultdict
from io import BytesIO
from threading import Event

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.models.signals import pre_migrate
from django.utils import timezone
from PIL import Image

from analytics.counters.services import count_view
from analytics.imports.services import imports_locked
from analytics.visits.models import Day, Site
from analytics.visits.services import site_locked
from core import images
from core.errors import Refusal
from core.files import locked
from messenger.conversations.services import send_message
from project.backups import backup, upgrades
from project.backups import files as backups_files
from project.backups.archive import MANIFEST
from project.backups.database import Snapshot
from shop.catalogue.services import set_cover, set_ebook

HOME = settings.HOME
pytestmark = pytest.mark.main_flow


@pytest.fixture(autouse=True)
def no_earlier_files():
    for folder in (*backups_files.FOLDERS, "backups"):
        shutil.rmtree(HOME.shared / folder, ignore_errors=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.tar.gz"


@pytest.fixture
def meanwhile(monkeypatch):
    """meanwhile(change) runs it when the snapshot has begun and nothing is copied yet."""

    def arrange(change):
        manifest = Snapshot.manifest
        monkeypatch.setattr(Snapshot, "manifest", lambda self: (change(), manifest(self))[1])

    return arrange


def unpack(path):
    """The rows by table, and the files by name."""
    with tarfile.open(path) as tar:
        files = {info.name: tar.extractfile(info).read() for info in tar}
    columns, rows = json.loads(files[MANIFEST])["columns"], defaultdict(list)
    for name, lines in files.items():
        if name.startswith("tables/"):
            table = name.split("/")[1]
            for line in lines.splitlines():
                rows[table].append(dict(zip(columns[table], json.loads(line), strict=True)))
    return rows, files


def cover(colour):
    Image.new("RGB", (200, 300), colour).save(data := BytesIO(), "PNG")
    return images.resize(data.getvalue())


def test_orders_and_messages_go_on_and_the_archive_adds_up(
    ann, bob, make_book, make_order, race, path, monkeypatch
):
    book, is_over, wrote = make_book("a", stock=9000), Event(), [Event(), Event()]
    rows_of = Snapshot._rows

    def after_more_writes(snapshot, table):
        if table.startswith(("shop_book", "shop_order", "messenger_")):
            for event in wrote:
                event.clear()
                assert event.wait(30)
        return rows_of(snapshot, table)

    def repeat(write, event):
        number = 0
        while not is_over.wait(0.01):
            write(number := number + 1)
            event.set()

    def back_up():
        try:
            assert all(event.wait(30) for event in wrote)
            backup.back_up(HOME, path)
        finally:
            is_over.set()

    def message(number):
        send_message(sender=ann, recipient=bob, text="Hello", key=str(number))

    monkeypatch.setattr(Snapshot, "_rows", after_more_writes)
    writers = [lambda: repeat(lambda _: make_order({book: 2}, member=ann), wrote[0])]
    writers.append(lambda: repeat(lambda n: message(n) if n < 20 else None, wrote[1]))
    assert race([back_up, *writers]) == [None] * 3
    rows, _files = unpack(path)
    sold = sum(line["quantity"] for line in rows["shop_orderline"])
    assert rows["shop_book"][0]["stock"] + sold == 9000
    assert sold == 2 * len(rows["shop_order"]) > 0
    assert rows["messenger_conversation"][0]["last_seq"] == len(rows["messenger_message"]) > 0
    book.refresh_from_db()
    assert book.stock < 9000 - sold


@pytest.mark.parametrize("has_links", [True, False])
def test_files_replaced_meanwhile_are_in_it(make_book, meanwhile, path, monkeypatch, has_links):
    book = make_book("a")
    set_cover(book, cover("red"))
    set_ebook(book, ContentFile(b"%PDF-1.4 first", "a.pdf"))
    day = Day.objects.create(
        site=Site.own(), day=timezone.localdate(), version="v", visits=1, hits=1
    )
    day.folder.mkdir(parents=True)
    (day.folder / "visits.parquet").write_bytes(b"visits")
    named = {f"media/{name}" for name in images.Picture(book.cover).paths.values()}
    named |= {f"files/{book.ebook_file}", f"{day.folder.relative_to(HOME.shared)}/visits.parquet"}
    before = {name: (HOME.shared / name).read_bytes() for name in named}

    def replace_all():
        set_cover(book, cover("blue"))
        set_ebook(book, ContentFile(b"%PDF-1.4 second", "a.pdf"))
        shutil.rmtree(day.folder)
        assert not any((HOME.shared / name).exists() for name in named)

    def refuse(*paths):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(backups_files.os, "link", refuse)
    meanwhile(replace_all)
    backup.back_up(HOME, path)
    rows, files = unpack(path)
    assert f"files/{rows['shop_book'][0]['ebook_file']}" in named
    assert before.items() <= files.items()
    assert not (HOME.shared / "backups/held").exists()


def test_the_snapshot_begins_under_the_locks_of_imports_and_builds(db):
    with site_locked(Site.own()), imports_locked("shop.example"):
        taken = [file for file in settings.ANALYTICS_FOLDER.rglob("*") if file.is_file()]
    assert len(taken) == 2
    hold = backups_files.FileSnapshot(HOME)
    with hold.for_one_backup():
        with hold.starting():
            for file in taken:
                with locked(file, wait=False) as is_free:
                    assert not is_free
        assert list(hold.files()) == []


def test_nothing_is_held_for_a_backup_that_was_killed():
    (held := HOME.shared / "backups/held").mkdir(parents=True)
    default_storage.delete(default_storage.save("a.webp", ContentFile(b"x")))
    assert not held.exists()


def test_it_is_private_and_has_the_latest_views(make_book, path):
    count_view(make_book("a"), "someone")
    call_command("backup", path)
    rows, files = unpack(path)
    assert [row["views"] for row in rows["analytics_dailyviews"]] == [1]
    assert files["secret-key"].decode() == settings.SECRET_KEY
    assert path.stat().st_mode & 0o777 == 0o600


def test_it_needs_no_redis(ann, stop_redis, path):
    stop_redis()
    call_command("backup", path)
    assert [row["username"] for row in unpack(path)[0]["accounts_member"]] == ["ann"]


def test_a_failure_leaves_the_earlier_archive(db, meanwhile, path):
    def fill_the_disk():
        raise OSError(28, "No space left on device")

    path.write_bytes(b"earlier")
    meanwhile(fill_the_disk)
    with pytest.raises(Refusal, match="No space left"):
        backup.back_up(HOME, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("name", ["media/site.tar.gz", "secret-key", "absent/site.tar.gz", "run"])
def test_a_bad_place_is_refused(db, name):
    with pytest.raises(Refusal, match=r"own data|Cannot write"):
        backup.back_up(HOME, HOME.shared / name)


def migrate(*, fails=False):
    with upgrades.copy_before_migrating(HOME):
        for _each_app in range(2):
            pre_migrate.send(
                None, plan=["a migration"], using=connection.alias, verbosity=0, apps=None
            )
        if fails:
            raise RuntimeError


def copies():
    return sorted(file.name for file in (HOME.shared / "backups").glob("*.tar.gz"))


def test_few_copies_are_kept_and_a_failed_migration_keeps_its_own(db, settings):
    settings.UPGRADE_COPIES = 2
    (HOME.shared / "backups").mkdir()
    for name in ("before-migrating-2001.tar.gz", "before-migrating-2002.tar.gz", "mine.tar.gz"):
        (HOME.shared / "backups" / name).touch()
    with pytest.raises(RuntimeError):
        migrate(fails=True)
    kept, new, mine = copies()
    assert (kept, mine) == ("before-migrating-2002.tar.gz", "mine.tar.gz")
    (HOME.shared / "backups" / new).write_bytes(b"the first")
    migrate()
    assert copies() == [kept, new, mine]
    assert (HOME.shared / "backups" / new).read_bytes() == b"the first"


def test_no_copy_no_migration_unless_told(db, settings, meanwhile):
    def fill_the_disk():
        raise OSError(28, "No space left on device")

    meanwhile(fill_the_disk)
    with pytest.raises(Refusal, match="Nothing was migrated"):
        migrate()
    settings.UPGRADE_COPIES = 0
    migrate()
    assert copies() == []
