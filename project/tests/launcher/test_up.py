import os
import signal
import socket

import psutil
import pytest
from redis import Redis

from analytics.tests.visits.helpers import AGENT
from project.celery import SHORT_TASKS, app
from project.home import Home
from project.tests import scenarios
from project.tests.sites import Site, eventually, external_servers
from shop.catalogue.models import Book

pytestmark = pytest.mark.slow

PROCESSES = ["web", "worker", "short-worker", "beat", "collector", "redis", "mysql"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """On MariaDB, in a folder too deep and too oddly named to hold a socket."""
    folder, home = tmp_path_factory.mktemp("up"), f"my shöp #1/{'deep' * 25}"
    (folder / "books.csv").write_text("sku,title,price,stock\nmoby-dick,Moby-Dick,9,50\n")
    with Site(folder, home=home, BOOKHALL_WEB_PROCESSES="2") as site:
        assert site.up("--mysql").run("import_books", "books.csv").returncode == 0
        yield site


def test_it_is_safe_by_default(site):
    listening = [
        found.laddr
        for process in site.processes()
        for found in process.net_connections("inet")
        if found.status == psutil.CONN_LISTEN
    ]
    assert set(listening) == {("127.0.0.1", site.port)}
    assert "URLconf" not in site.get("/nowhere/").text
    assert site.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    for private in (site.home, site.home / "secret-key", Home(site.home).sockets):
        assert private.stat().st_mode & 0o077 == 0
    assert site.get(site.owner_link.removeprefix(site.url)).status_code == 200


def test_doctor_finds_no_problem_on_a_running_site(site):
    result = site.run("doctor")
    assert result.returncode == 0, result.stdout
    assert "is set up as this machine is" in result.stdout and "Set EMAIL_URL" in result.stdout


def test_a_second_up_on_the_same_home_is_explained(site):
    result = site.run("up", "--port", site.port + 1)
    assert result.returncode == 1
    assert "already running" in result.stderr and site.url in result.stderr
    assert site.is_healthy()


@pytest.fixture(scope="module")
def token(site):
    return site.token_header("buyer")


@pytest.mark.parametrize(("quantity", "name"), list(enumerate(PROCESSES, 1)))
def test_a_killed_process_comes_back_without_orphans_or_loss(site, token, quantity, name):
    site.request("PUT", "/api/v1/cart/moby-dick", json={"quantity": quantity}, headers=token)
    killed = psutil.Process(site.pid(name))
    family = {killed, *killed.children(recursive=True)}
    killed.kill()
    eventually(lambda: site.pid(name) not in (None, killed.pid) and site.is_healthy())
    assert family.isdisjoint(site.processes())
    assert site.get("/api/v1/cart", headers=token).json()["items"][0]["quantity"] == quantity


def test_mail_and_expiry_do_not_wait_while_the_long_worker_is_busy(site):
    busy = psutil.Process(site.pid("worker")).children()
    for process in busy:
        process.suspend()
    try:
        site.call(scenarios.queue_long_work_then_an_expiry)
        eventually(lambda: "was not paid in time" in site.said, 30)
    finally:
        for process in busy:
            process.resume()


def test_a_full_redis_is_unhealthy(site):
    redis = Redis(unix_socket_path=str(Home(site.home).redis_socket))
    usual = redis.config_get("maxmemory")["maxmemory"]
    redis.config_set("maxmemory", 1)
    try:
        assert site.get("/healthz").status_code == 503
    finally:
        redis.config_set("maxmemory", usual)
    assert site.is_healthy()


def test_the_worker_repairs_redis_after_a_restart(site):
    site.get("/books/")
    redis = Redis(unix_socket_path=str(Home(site.home).redis_socket))

    def damage_is_found():
        redis.setbit("shop:listed", 9999, 1)
        return site.run("repair", "--check").returncode == 1

    eventually(damage_is_found)  # The kills before this one may have left a repair to run.
    os.kill(site.pid("redis"), signal.SIGKILL)
    eventually(lambda: site.run("repair", "--check").returncode == 0)


def test_after_up_is_killed_the_next_takes_over_and_ctrl_c_leaves_nothing(site):
    orphan = site.pid("web")
    site.process.kill()
    site.process.wait()
    assert site.run("token", "buyer").returncode == 0 and site.is_healthy()
    site.up()
    assert site.pid("web") != orphan and site.pid("mysql")
    assert site.get("/api/v1/books").json()["count"] == 1
    site.get("/tags/?utm_source=last-request", headers={"User-Agent": AGENT})
    assert site.interrupt() == 0
    logs = site.home.glob("analytics/logs/this-site/????-??-??.log")
    assert sum(log.read_text().count("last-request") for log in logs) == 1
    assert site.processes() == []
    assert list(site.home.glob("run/*.pid")) == []
    assert "Traceback" not in site.said
    site.up()


def test_every_short_task_exists():
    app.loader.import_default_modules()
    assert set(SHORT_TASKS) <= app.tasks.keys()


def test_a_busy_port_is_explained(new_site):
    with socket.create_server(("127.0.0.1", new_site.port)):
        result = new_site.run("up", "--port", new_site.port)
    assert result.returncode == 1
    assert "in use" in result.stderr and "--port" in result.stderr


def test_a_site_begun_on_sqlite_moves_to_mysql_whole(empty_site):
    (empty_site.folder / "books.csv").write_text("sku,title,tags,price\na,𠮷📚,sea,1.50\n")
    assert empty_site.run("import_books", "books.csv").returncode == 0
    token = empty_site.token_header("ann")
    assert empty_site.processes() == []
    assert empty_site.call(scenarios.add_and_delete_member) == 2

    def everything():
        return empty_site.run("dumpdata", "--all").stdout

    on_sqlite = everything()
    empty_site.up("--mysql")
    assert "𠮷📚" in on_sqlite and everything() == on_sqlite
    assert empty_site.get("/api/v1/me", headers=token).json()["username"] == "ann"
    assert empty_site.call(scenarios.add_and_delete_member) == 3
    assert not (empty_site.home / "bookhall.sqlite3").exists()


def test_named_servers_are_used_in_place_of_private_ones(make_book, tmp_path):
    make_book("a")
    with Site(tmp_path, **external_servers()) as site:
        assert site.up().get("/api/v1/books/a").json()["title"] == Book.objects.get().title
        running = {file.stem for file in site.home.glob("run/*.pid")}
        assert running == {"web", "worker", "short-worker", "beat", "collector"}
        assert "DATABASE_URL" in site.run("up", "--mysql").stderr


@pytest.mark.parametrize(
    ("arguments", "environment", "named"),
    [
        (["repair"], {"BOOKHALL_TIME_ZONE": "Mars/Olympus"}, "BOOKHALL_TIME_ZONE"),
        (["repair"], {"BOOKHALL_API_RATE": "lots"}, "BOOKHALL_API_RATE"),
        (["repair"], {"BOOKHALL_INBOX_CAP": "0"}, "BOOKHALL_INBOX_CAP"),
        (["repair"], {"DATABASE_URL": "postgres://localhost/shop"}, "DATABASE_URL"),
        (["repair"], {"REDIS_URL": "localhost"}, "REDIS_URL"),
        (["repair"], {"PATH": ""}, "needs Redis"),
        (["repair"], {"BOOKHALL_TRUSTED_PROXIES": "my-proxy"}, "BOOKHALL_TRUSTED_PROXIES"),
        (["repair"], {"BOOKHALL_LOG_FORMAT": "xml"}, "one of text, json"),
        (["repair"], {"BOOKHALL_SHARED": "not-mounted"}, "BOOKHALL_SHARED"),
        (["up", "--only", "web"], {}, "Set DATABASE_URL and REDIS_URL"),
        (["up", "--port", "70000"], {}, "no port 70000"),
        (["import_books", "absent.csv"], {}, "No such file"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(empty_site, arguments, environment, named):
    result = empty_site.run(*arguments, **environment)
    assert result.returncode == 1
    assert named in result.stderr and "Traceback" not in result.stderr
    assert empty_site.processes() == []


def test_settings_are_read_from_an_env_file(new_site):
    (new_site.folder / ".env").write_bytes(b"\xef\xbb\xbfBOOKHALL_INBOX_CAP=7\r\n")
    result = new_site.run("diffsettings", BOOKHALL_IGNORE_ENV_FILE="")
    assert "INBOX_CAP = 7 " in result.stdout
