"""Small sites served on the loopback address, and the result of crawling them."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl

from analytics.sessionizer.crawling.crawler import CrawlSummary


@dataclass
class Reply:
    body: object = b""  # Bytes, or an iterable of them.
    status: int = 200
    kind: str | None = "text/html"
    headers: dict = field(default_factory=dict)


def page(*links, text="", **fields):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return Reply(f"{text}{anchors}".encode(), **fields)


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def robots(*lines):
    return Reply("\n".join(lines).encode(), kind="text/plain")


class LocalSite(ThreadingHTTPServer):
    """`routes` holds replies, or functions that make one; None hangs up. `*` is any other path."""

    request_queue_size = 64

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requests = routes, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def reply_to(self, target):
        self.requests.append(target)
        names = [target] if target == "/robots.txt" else [target, target.partition("?")[0], "*"]
        reply = next((self.routes[n] for n in names if n in self.routes), Reply(status=404))
        return reply(target) if callable(reply) else reply

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if (reply := self.server.reply_to(self.path)) is None:
            return
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Type": reply.kind, **reply.headers}.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            for chunk in [reply.body] if isinstance(reply.body, bytes) else reply.body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        """Keeps standard error for the crawler's own messages."""


@dataclass
class Crawled:
    site: LocalSite
    summary: CrawlSummary

    @property
    def words(self):
        return dict(pl.read_parquet(self.summary.folder / "pages.parquet").rows())

    @property
    def pages(self):
        return set(self.words)

    @property
    def links(self):
        return pl.read_parquet(self.summary.folder / "links.parquet").rows()
