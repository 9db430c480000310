import asyncio
import io
from threading import Event

import pytest

from project.server import thread_pool
from project.server.errors import error_page
from project.server.gateway import Gateway
from project.server.uploads import max_upload_bytes


def echo(environ, start_response):
    start_response("200 OK", [])
    return [environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))]


async def request(gateway, chunks=(b"",), *, headers=(), stall=False, sent=None):
    events, sent = list(chunks), [] if sent is None else sent

    async def receive():
        if not events:
            await asyncio.Event().wait()
        return {"type": "http.request", "body": events.pop(0), "more_body": stall or bool(events)}

    async def send(event):
        sent.append(event)

    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b""}
    await gateway({**scope, "http_version": "1.1", "headers": list(headers)}, receive, send)
    return sent[0]["status"], b"".join(event["body"] for event in sent[1:])


def test_a_chunked_body_arrives_whole():
    gateway = Gateway(echo, max_body_bytes=10)
    assert asyncio.run(request(gateway, [b"ab", b"cd"])) == (200, b"abcd")


def test_a_long_answer_leaves_in_pieces_and_is_closed():
    sent, answer = [], io.BytesIO(b"line\n" * 200_000)

    def download(environ, start_response):
        start_response("200 OK", [])
        return answer

    assert (
        asyncio.run(request(Gateway(download, max_body_bytes=1), sent=sent))[1]
        == b"line\n" * 200_000
    )
    assert [event["more_body"] for event in sent[1:]] == [True, True, True, False]
    assert answer.closed


def test_a_body_past_the_limit_is_refused_whether_announced_or_not():
    gateway = Gateway(echo, max_body_bytes=3)
    announced = request(gateway, [], headers=[(b"content-length", b"4")])
    assert asyncio.run(announced)[0] == asyncio.run(request(gateway, [b"ab", b"cd"]))[0] == 413


def test_oversized_headers_are_refused():
    gateway = Gateway(echo, max_body_bytes=3)
    for size, status in [(65_000, 200), (66_000, 431)]:
        assert asyncio.run(request(gateway, headers=[(b"cookie", b"x" * size)]))[0] == status


def test_only_staff_may_send_a_large_body(staff_client, client, ann, settings):
    settings.MAX_REQUEST_BYTES = 3
    gateway, body = (
        Gateway(echo, max_body_bytes=3, upload_limit=max_upload_bytes),
        bytes(range(256)) * 4000,
    )
    client.force_login(ann)

    def upload(session):
        headers = [
            (b"content-length", b"%d" % len(body)),
            (b"cookie", f"sessionid={session}".encode()),
        ]
        return asyncio.run(request(gateway, [body[:5], body[5:]], headers=headers))

    assert upload(staff_client.session.session_key) == (200, body)
    assert upload(client.session.session_key)[0] == upload("nobody")[0] == 413


def test_stalled_uploads_hold_no_thread_and_time_out():
    async def scenario():
        gateway = Gateway(echo, max_body_bytes=10, threads=1, max_waiting=0, body_seconds=0.2)
        stalled = [request(gateway, [b"a"], stall=True) for _ in range(4)]
        return await asyncio.gather(*stalled, request(gateway, [b"ok"]))

    assert [status for status, _body in asyncio.run(scenario())] == [408] * 4 + [200]


def while_stuck(scenario, **options):
    """The statuses of the requests that `scenario` starts while the only thread is stuck."""
    release = Event()

    def stuck(environ, start_response):
        release.wait(10)
        return echo(environ, start_response)

    async def run():
        gateway, started = Gateway(stuck, max_body_bytes=10, threads=1, **options), []

        async def start(count):
            started.extend(asyncio.create_task(request(gateway)) for _ in range(count))
            await asyncio.sleep(0)
            return started[-count:]

        await scenario(start)
        release.set()
        return [*await asyncio.gather(*started), await request(gateway)]

    return [status for status, _body in asyncio.run(run())]


def test_load_past_the_queue_is_shed_and_the_pool_recovers():
    assert while_stuck(lambda start: start(3), max_waiting=1) == [200, 200, 503, 200]


@pytest.mark.parametrize(("backlog_seconds", "surplus"), [(-1, 503), (60, 200)])
def test_a_slow_queue_refuses_at_once_all_but_ordinary_load(monkeypatch, backlog_seconds, surplus):
    monkeypatch.setattr(thread_pool, "BACKLOG_SECONDS", backlog_seconds)
    assert while_stuck(lambda start: start(66)) == [200] * 64 + [surplus] * 2 + [200]


@pytest.mark.parametrize(
    ("accept", "kind", "says"),
    [(b"text/html,*/*", b"text/html", b"<h1>We will"), (b"*/*", b"application/json", b'{"detail"')],
)
def test_a_browser_that_is_turned_away_gets_a_page(accept, kind, says):
    gateway = Gateway(echo, max_body_bytes=1, threads=1, max_waiting=0, error_page=error_page)
    gateway.pool.arrivals["a request that holds the only thread"] = 0
    sent = []
    status, body = asyncio.run(request(gateway, headers=[(b"accept", accept)], sent=sent))
    headers = dict(sent[0]["headers"])
    assert (status, headers[b"retry-after"]) == (503, b"2")
    assert headers[b"content-type"].startswith(kind) and says in body


def test_nobody_waits_for_ever_behind_a_stuck_thread(monkeypatch):
    async def scenario(start):
        await start(1)
        monkeypatch.setattr(thread_pool, "MAX_WAIT_SECONDS", 0.01)
        await asyncio.wait(await start(2))
        monkeypatch.undo()

    assert while_stuck(scenario) == [200, 503, 503, 200]


def test_a_download_that_is_not_read_gives_up_its_thread(monkeypatch):
    monkeypatch.setattr(thread_pool, "CHUNK_SECONDS", 0.01)
    answer = io.BytesIO(b"line\n" * 200_000)

    def download(environ, start_response):
        start_response("200 OK", [])
        return answer

    scope = {"method": "GET", "path": "/", "query_string": b"", "http_version": "1.1"}
    pool, unread = thread_pool.ThreadPool(download, 1, 0), lambda event: asyncio.Event().wait()
    with pytest.raises(TimeoutError):
        asyncio.run(pool.serve(scope, io.BytesIO(), unread))
    assert answer.closed
