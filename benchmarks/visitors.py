"""Members of a running site who retry until they are answered: by token, or in a browser."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urlencode

from benchmarks.sites import TIMEOUT_SECONDS, USER_AGENT, Api, RunningSite

PAUSE_SECONDS = 0.1
BROKEN = (OSError, HTTPException)
SERVER_ERRORS = "answers of 500"
PICKUP = {"delivery": "pickup", "payment": "in-person"}


class SignedOut(Exception):
    pass


class Visitor(ABC):
    def __init__(self, site: RunningSite, name: str, mishaps: list[str]) -> None:
        self.api = Api(site)
        self.name = name
        self.mishaps = mishaps

    @abstractmethod
    def write(self, to: str, text: str, key: str) -> None: ...

    @abstractmethod
    def order(self, copies: Mapping[str, int], note: str) -> int | None:
        """The order's number, or None if it was refused. It is submitted twice."""

    @abstractmethod
    def cancel(self, number: int) -> None: ...

    @abstractmethod
    def prove_access(self) -> None:
        """Raises `SignedOut`, as any other step may."""

    def close(self) -> None:
        self.api.connection.close()

    def _retry(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str]
    ) -> tuple[HTTPResponse, bytes]:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(*BROKEN):
                response, answer = self.api.ask(method, path, data, headers)
                if response.status == 401 or "/login/" in response.getheader("Location", ""):
                    raise SignedOut(self.name)
                if response.status not in (429, 500, 503):
                    return response, answer
                self.mishaps += [SERVER_ERRORS] * (response.status == 500)
            self.mishaps.append("requests retried")
            time.sleep(PAUSE_SECONDS)
        raise TimeoutError(f"{method} {path} was never answered.")


class Program(Visitor):
    def __init__(self, site: RunningSite, name: str, token: str, mishaps: list[str]) -> None:
        super().__init__(site, name, mishaps)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, method: str, path: str, body: object = None, key: str = "") -> Any:
        """None if the present state rules it out."""
        data = None if body is None else json.dumps(body).encode()
        headers = self.headers | ({"Idempotency-Key": key} if key else {})
        response, answer = self._retry(method, f"/api/v1{path}", data, headers)
        assert response.status < 300 or response.status == 409, f"{method} {path}: {answer!r}"
        return None if response.status == 409 else json.loads(answer or "{}")

    def write(self, to: str, text: str, key: str) -> None:
        assert self.call("POST", "/messages", {"to": to, "text": text, "key": key})

    def order(self, copies: Mapping[str, int], note: str) -> int | None:
        for sku, quantity in copies.items():
            self.call("PUT", f"/cart/{sku}", {"quantity": quantity})
        placed = None
        for _click in range(2):
            placed = self.call("POST", "/orders", PICKUP | {"note": note}, key=note) or placed
        return int(placed["number"]) if placed else None

    def cancel(self, number: int) -> None:
        self.call("POST", f"/orders/{number}/cancel")  # A retry may find it cancelled already.

    def prove_access(self) -> None:
        self.call("GET", "/me")


class Browser(Visitor):
    """Uses the pages and their forms, with cookies."""

    def __init__(self, site: RunningSite, name: str, mishaps: list[str]) -> None:
        super().__init__(site, name, mishaps)
        self.cookies = SimpleCookie()

    def visit(self, path: str, form: Mapping[str, object] | None = None) -> str:
        """The page, or where it redirects to."""
        kept = {name: kept.coded_value for name, kept in self.cookies.items() if kept.value}
        kept.pop("messages", None)  # They would pile up, since no redirect is followed.
        headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in kept.items()),
            "Content-Type": "application/x-www-form-urlencoded",
            "X-CSRFToken": kept.get("csrftoken", ""),
            "User-Agent": USER_AGENT,
        }
        method, data = ("GET", None) if form is None else ("POST", urlencode(form).encode())
        response, answer = self._retry(method, path, data, headers)
        assert response.status < 400, f"{method} {path}: {response.status}"
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return response.getheader("Location") or answer.decode()

    def sign_in(self, password: str) -> None:
        self.visit("/accounts/login/")
        self.visit("/accounts/login/", {"login": self.name, "password": password})
        self.prove_access()

    def write(self, to: str, text: str, key: str) -> None:
        self.visit(f"/messages/to/{to}/send/", {"text": text, "key": key})

    def order(self, copies: Mapping[str, int], note: str) -> int | None:
        self.prove_access()  # Or a member who was signed out would go on as a guest.
        for sku, quantity in copies.items():
            self.visit(f"/cart/add/{sku}/", {})
            self.visit(f"/cart/set/{sku}/", {"quantity": quantity})
        contact = {"name": self.name, "email": f"{self.name}@example.org", "note": note}
        if self.visit("/checkout/", PICKUP | contact) != "/checkout/review/":
            return None  # Sent back to the cart. The review would show an earlier attempt's note.
        form = dict(
            re.findall(r'name="(key|quote)" value="(.*?)"', self.visit("/checkout/review/"))
        )
        onward = [self.visit("/checkout/review/", form) for _click in range(2) if form]
        placed = re.search(r"/orders/(\d+)/", " ".join(onward))
        return int(placed[1]) if placed else None

    def cancel(self, number: int) -> None:
        self.visit(f"/orders/{number}/cancel/", {})

    def prove_access(self) -> None:
        self.visit("/account/")
