"""Two web nodes and two workers, each in its own home, as in docs/reference/deployment.md."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from PIL import Image

from accounts import tokens
from accounts.models import Member
from analytics.tests.visits.helpers import AGENT
from project.tests.browsing import PASSWORD
from project.tests.sites import Site, eventually, external_servers
from shop.catalogue.models import Book

pytestmark = pytest.mark.slow

ROLES = {"web1": "web", "web2": "web", "work1": "worker,beat", "work2": "worker"}


@pytest.fixture
def machines(db, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    settings = external_servers() | {
        "BOOKHALL_SHARED": str(shared),
        "BOOKHALL_LOG_FORMAT": "json",
    }
    with ExitStack() as stack:
        started = [
            stack.enter_context(Site(tmp_path, home=name, **settings)).launch("--only", roles)
            for name, roles in ROLES.items()
        ]
        yield [machine.ready() for machine in started]


def bearer(member):
    return {"Authorization": f"Bearer {tokens.issue_token(member)}"}


def a_member_signs_up_on_one_and_is_known_on_the_other(one, other):
    with httpx.Client(trust_env=False) as browser:
        browser.get(f"{one.url}/accounts/signup/")
        form = {"username": "cleo", "email": "cleo@example.org", "password1": PASSWORD}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        assert browser.post(f"{one.url}/accounts/signup/", data=form).status_code == 302
        assert browser.get(f"{other.url}/messages/").status_code == 200


def a_book_imported_anywhere_is_found_with_its_cover(importer, webs):
    (importer.folder / "books.csv").write_text("sku,title,price,stock\nlast,Quixotic Tides,9,1\n")
    (covers := importer.folder / "covers").mkdir()
    Image.new("RGB", (400, 600), "teal").save(covers / "last.png")
    assert importer.run("import_books", "books.csv").returncode == 0
    assert importer.run("import_covers", "covers").returncode == 0
    for web in webs:
        eventually(lambda web=web: web.get("/api/v1/books?q=quixotic").json()["count"] == 1)
        cover = re.search(r"/media/[\w/-]+\.webp", web.get("/books/last/").text)[0]
        assert web.get(cover).content.startswith(b"RIFF")


def the_last_copy_sells_once(webs, buyers):
    for web, buyer in zip(webs, buyers, strict=True):
        web.request("PUT", "/api/v1/cart/last", json={"quantity": 1}, headers=buyer)

    def order(web, buyer):
        choices = {"delivery": "pickup", "payment": "in-person"}
        headers = buyer | {"Idempotency-Key": "first"}
        return web.request("POST", "/api/v1/orders", json=choices, headers=headers).status_code

    with ThreadPoolExecutor() as pool:  # Each orders on the node that did not fill their cart.
        assert sorted(pool.map(order, reversed(webs), buyers)) == [201, 409]
    assert Book.objects.get().stock == 0


def a_message_sent_to_one_arrives_live_from_the_other(one, other, ann, bob):
    with httpx.stream("GET", f"{other.url}/events", headers=bob, trust_env=False) as stream:
        message = {"to": "bob", "text": "Across the room", "key": "1"}
        one.request("POST", "/api/v1/messages", json=message, headers=ann)
        assert any("Across the room" in line for line in stream.iter_lines())


def test_two_web_nodes_and_two_workers_are_one_site(machines, ann, bob, tmp_path):
    web1, web2, work1, work2 = machines
    running = [{file.stem for file in machine.home.glob("run/*.pid")} for machine in machines]
    workers = {"worker", "short-worker"}
    assert running == [{"web"}, {"web"}, workers | {"beat", "collector"}, workers]
    members = bearer(ann), bearer(bob)

    a_book_imported_anywhere_is_found_with_its_cover(work2, [web1, web2])
    a_member_signs_up_on_one_and_is_known_on_the_other(web1, web2)
    a_message_sent_to_one_arrives_live_from_the_other(web1, web2, *members)

    assert web2.run("doctor").stdout.count("is set up as this machine is") == 4
    astray = web2.run("doctor", BOOKHALL_SHARED="")
    assert astray.returncode == 1
    assert astray.stdout.count("in its shared folder, secret key") == 4

    for web in (web1, web2):
        web.get("/tags/?utm_source=counted", headers={"User-Agent": AGENT})
    logs = tmp_path / "shared/analytics/logs/this-site"
    eventually(lambda: sum(log.read_text().count("=counted") for log in logs.glob("*.log")) == 2)

    # With one worker gone, the other sends the receipt.
    assert work1.interrupt() == 0
    Member.objects.update(email="buyer@example.org")
    the_last_copy_sells_once([web1, web2], members)
    eventually(lambda: "To: buyer@example.org" in work2.said)

    os.kill(web1.pid("web"), signal.SIGKILL)
    assert web2.is_healthy()
    entry = json.loads(eventually(lambda: re.search(r"{.*process stopped.*}", web1.said))[0])
    assert (entry["level"], entry["logger"]) == ("warning", "project.management.commands.up")
    eventually(web1.is_healthy)


def test_a_sites_files_are_not_left_behind(new_site):
    assert new_site.run("check").returncode == 0
    (shared := new_site.folder / "shared").mkdir()
    assert "Move secret-key, media/" in new_site.run("check", BOOKHALL_SHARED=str(shared)).stderr
    assert list(shared.iterdir()) == []
