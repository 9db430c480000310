import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Thread

import pytest
from PIL import Image

from core import downloads, jobs
from core.errors import Invalid
from shop.catalogue.models import Book, Edition
from shop.imports import covers
from shop.imports.models import BookImport, CoverFetch, CoverLink


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Host"]))
        name, _mark, target = self.path[1:].partition("?")
        self.send_response({"moved": 302, "loop": 302, "gone": 404}.get(name, 200))
        self.send_header("Location", target or "/loop")
        self.end_headers()
        with suppress(OSError):
            if name in ("red", "blue"):
                Image.new("RGB", (20, 30), name).save(picture := BytesIO(), "PNG")
                self.wfile.write(picture.getvalue())
            for _chunk in range({"slow": 60, "huge": 40, "page": 1}.get(name, 0)):
                self.wfile.write(b"x" * (2**16 if name == "huge" else 1))
                time.sleep(0.05 * (name == "slow"))

    def log_message(self, *_):
        pass


@contextmanager
def serving(host):
    with ThreadingHTTPServer((host, 0), Pictures) as server:
        server.asked, server.url = [], f"http://{host}:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def private():
    with serving("127.0.0.2") as server:
        yield server


@pytest.fixture
def public(monkeypatch):
    """A server of this test, whose address alone counts as public."""
    monkeypatch.setattr(downloads, "is_public", lambda address: address == "127.0.0.1")
    monkeypatch.setattr(covers, "PER_SECOND", 1000)
    with serving("127.0.0.1") as server:
        yield server


@pytest.fixture
def work(monkeypatch):
    queue = []
    monkeypatch.setattr(jobs.run_job, "apply_async", lambda args, **_: queue.append(args))

    def run_all():
        turns = 0
        while queue:
            jobs.run_job(*queue.pop(0))
            turns += 1
        return turns

    return run_all


def test_which_addresses_are_public():
    private = ["127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.1.1", "100.64.0.1", "0.0.0.0"]
    private += ["224.0.0.1", "::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]
    assert not any(map(downloads.is_public, private))
    assert all(map(downloads.is_public, ["93.184.216.34", "2606:2800:220:1::1"]))


def test_a_private_server_is_never_asked(private):
    for url in (private.url, private.url.replace("127.0.0.2", "[::ffff:127.0.0.2]")):
        with pytest.raises(Invalid, match="not a public address"):
            downloads.download(f"{url}/red", 1000)
    assert private.asked == []


def test_each_redirect_is_checked_and_every_limit_holds(public, private, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_SECONDS", 1)
    assert downloads.download(f"{public.url}/moved?/red", 2**20).startswith(b"\x89PNG")
    for path, reason in {
        f"moved?{private.url}/red": "not a public address",
        "moved?file:///no/such/file": "not an http|not be reached",
        "loop": "redirects too often",
        "gone": "404",
        "huge": "larger than 1 MB",
        "slow": "over 1 seconds",
    }.items():
        with pytest.raises(Invalid, match=reason):
            downloads.download(f"{public.url}/{path}", 2**20)
    assert private.asked == []


def test_covers_wait_for_the_owners_word(run, public, work, staff_client):
    rows = [("a", "w", "red"), ("b", "w", "red"), ("c", "w", "blue"), ("d", "", "page")]
    file = "sku,work,title,Cover URL\n" + "".join(
        f"{s},{w},T,{public.url}/{p}\n" for s, w, p in rows
    )
    assert "links to 4 covers" in run(file)
    assert (work(), public.asked) == (0, [])
    address = BookImport.objects.get().get_absolute_url()
    for _click in range(2):
        staff_client.post(address, {"fetch_covers": ""})
    work()
    assert [path for path, _host in public.asked] == ["/red", "/blue", "/page"]
    assert Book.objects.exclude(cover="").get().sku == "a"
    assert Edition.objects.exclude(cover="").get().sku == "c"
    page = staff_client.get(address).text
    assert "Downloaded: 2" in page and "1 failed: This is not a JPEG" in page
    staff_client.post(address, {"undo": ""})
    work()
    assert not Book.objects.exists()


def test_fetching_takes_turns_at_a_limited_rate(run, public, work, monkeypatch):
    monkeypatch.setattr(covers, "TURN_SECONDS", 0.2)
    monkeypatch.setattr(covers, "PER_SECOND", 4)
    run("title,image_url\n" + "".join(f"{n},{public.url}/red\n" for n in "ABC"), "--covers")
    assert work() >= 3 and CoverFetch.objects.get().status == "done"
    assert not Book.objects.filter(cover="").exists()
    run(f"title,image_url\nA,{public.url}/blue\n", "--covers")
    assert CoverLink.objects.count() == 3  # A cover is never replaced.
