"""A loopback server that Stripe's own library takes for Stripe: API, payment page and webhooks."""

import hmac
import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import parse_qsl, urlsplit

from shop.tests.payments.account import Account, Refused, require, shown
from shop.tests.payments.library_types import mistakes_in_answer, mistakes_in_request

KEY, TEST_KEY, WEBHOOK_SECRET = "sk_live_standin", "sk_test_standin", "whsec_standin"
PAGE_SIZE = 2  # Stripe may answer with fewer than the limit, and paging should be exercised.
LISTS = {
    "checkout/sessions": "checkout.session",
    "refunds": "refund",
    "events": "event",
    "disputes": "dispute",
}
PAYMENT_PAGE = """<!doctype html><html lang="en"><title>Stand-in for Stripe</title>
<h1>{amount_total} {currency}</h1><form method="post"><button>Pay</button></form>
<a href="{cancel_url}">Back</a>"""


def signed(event, *, secret=WEBHOOK_SECRET, age=0):
    """A webhook's body and headers, signed without the library that checks them."""
    body, moment = json.dumps(event), int(time.time()) - age
    signature = hmac.new(secret.encode(), f"{moment}.{body}".encode(), "sha256").hexdigest()
    return body, {"Stripe-Signature": f"t={moment},v1={signature}"}


def nested(query):
    """a[b][0]=c as {"a": {"b": {"0": "c"}}}."""
    form = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        *parents, last = re.findall(r"[^\[\]]+", name)
        place = form
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = value
    return form


class StandIn(Account):
    def __init__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.stand_in = self
        super().__init__(f"http://127.0.0.1:{self.server.server_port}")
        self.lock = Lock()
        self.answers = {}  # By idempotency key. Clear it, and a day has passed.
        self.delivered = 0
        # Faults to switch on.
        self.is_down = self.loses_answers = self.fails_inside = False
        self.while_working = lambda: None

    def __enter__(self):
        Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()
        assert self.mistakes == []

    def undelivered(self):
        with self.lock:
            fresh = self.events[self.delivered :]
            self.delivered += len(fresh)
        return fresh

    def checked(self, answer):
        self.mistakes += mistakes_in_answer(answer)
        return json.dumps(answer)

    def read(self, path, query):
        if path in LISTS:
            return self.listing(path, query)
        found = shown(self.get(path.rpartition("/")[2]))
        for name in query.get("expand", {}).values():
            found[name] = found[name] and self.get(found[name])
        return found

    def listing(self, path, query):
        require(int(query.pop("limit", 10)) <= 100, "The limit is 100.")
        after, types = query.pop("starting_after", None), query.pop("types", None)
        since = int(query.pop("created", {}).get("gte", 0))
        found = self.all(LISTS[path], **query)[::-1]
        if "payment_intent" in query:
            self.get(query["payment_intent"])
        if types:
            found = [e for e in found if e["type"] in types.values() and e["created"] >= since]
        if after:
            found = found[found.index(self.get(after)) + 1 :]
        page = {
            "data": [shown(item) for item in found[:PAGE_SIZE]],
            "has_more": len(found) > PAGE_SIZE,
        }
        return {"object": "list", "url": f"/v1/{path}", **page}

    def write_once(self, path, form, key):
        """The first answer to a key is kept, even a 500, unless the request was invalid."""
        with self.lock:
            if key in self.answers:
                request, answer = self.answers[key]
                if answer is None:
                    raise Refused("This key is in use by a request in progress.", 409)
                if request != (path, form):
                    raise Refused("This key came with other parameters.", 400, "idempotency_error")
                return answer
            self.answers[key] = (path, form), None
        self.while_working()
        try:
            with self.lock:
                answer = 200, self.checked(shown(self.write(path, form)))
        except Refused:
            del self.answers[key]
            raise
        if self.fails_inside:
            answer = 500, json.dumps(Refused("Something went wrong.", 500, "api_error").body)
        self.answers[key] = (path, form), answer
        return answer

    def write(self, path, form):
        if expiry := re.fullmatch(r"checkout/sessions/(\w+)/expire", path):
            return self.expire(self.get(expiry[1]))
        return {"checkout/sessions": self.create_session, "refunds": self.create_refund}[path](form)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stand_in, url = self.server.stand_in, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if stand_in.is_down:
            return
        try:
            if url.path.startswith("/v1/"):
                self.call_api(stand_in, url.path.removeprefix("/v1/"), nested(body or url.query))
            else:
                self.payment_page(stand_in, stand_in.get(url.path.removeprefix("/pay/")))
        except Refused as refusal:
            self.answer(refusal.status, json.dumps(refusal.body))

    do_POST = do_GET

    def call_api(self, stand_in, path, form):
        key = self.headers["Authorization"].removeprefix("Bearer ")
        if key not in (KEY, TEST_KEY):
            raise Refused("Invalid API Key provided.", 401)
        stand_in.livemode = key == KEY
        route = re.sub(r"[a-z_]+_[0-9a-f]{24}", "*", f"{self.command} {path}")
        stand_in.mistakes += mistakes_in_request(route, form)
        if self.command == "GET":
            self.answer(200, stand_in.checked(stand_in.read(path, form)))
            return
        answer = stand_in.write_once(path, form, self.headers["Idempotency-Key"])
        if not stand_in.loses_answers:
            self.answer(*answer)

    def payment_page(self, stand_in, session):
        if self.command == "GET":
            self.answer(200, PAYMENT_PAGE.format(**session), "text/html")
        else:
            stand_in.pay(session)
            self.answer(303, "", Location=session["success_url"])

    def answer(self, status, text, kind="application/json", **headers):
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
