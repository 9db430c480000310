"""Reads settings from the environment, with a clear message for each bad value."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any, Self, TypeVar
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

from babel.numbers import is_currency
from django.core.exceptions import ImproperlyConfigured
from environ import Env

from core.errors import Refusal
from project.home import Home
from project.logs import PROCESS_NAME

Value = TypeVar("Value")

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
PASSWORD_HINT = "with any / ? # [ ] % in the password written as %2F %3F %23 %5B %5D %25"
# Mail ports at which TLS begins at once, and at which it begins with STARTTLS.
IMPLICIT_TLS_PORTS, STARTTLS_PORTS = (465, 2465), (25, 587, 2525, 2587)


def setting(name: str, default: str, read: Callable[[str], Value], expected: str) -> Value:
    try:
        return read(os.environ.get(name, "").strip() or default)
    except (ValueError, KeyError, OSError, ImproperlyConfigured):
        # Neither the value nor the error is repeated: a URL may hold a password.
        raise Refusal(f"{name} must be {expected}.") from None


def choice(name: str, default: str, choices: Sequence[str]) -> str:
    known = {each: each for each in choices}
    return setting(name, default, lambda text: known[text.lower()], f"one of {', '.join(choices)}")


def networks(text: str) -> list[str]:
    return [str(ip_network(each, strict=False)) for each in text.replace(",", " ").split()]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def time_zone(text: str) -> str:
    return ZoneInfo(text).key


def currency(text: str) -> str:
    if not is_currency(text.upper()):
        raise ValueError(text)
    return text.upper()


def site_url(text: str) -> SplitResult:
    url = urlsplit(text.rstrip("/"))
    if text and (url.scheme not in ("http", "https") or not url.hostname or url.path):
        raise ValueError(text)
    return url


def stripe_secrets() -> tuple[str, str]:
    """The API key and the webhook's signing secret: both or neither."""
    key = setting("STRIPE_SECRET_KEY", "", _token("sk_|rk_"), "a key that starts with sk_ or rk_")
    secret = setting("STRIPE_WEBHOOK_SECRET", "", _token("whsec_"), "a secret starting with whsec_")
    if bool(key) != bool(secret):
        missing = "STRIPE_WEBHOOK_SECRET" if key else "STRIPE_SECRET_KEY"
        raise Refusal(
            f"{missing} is not set. Payment by Stripe needs both STRIPE_SECRET_KEY and "
            "STRIPE_WEBHOOK_SECRET; docs/reference/stripe.md says where to find them."
        )
    return key, secret


def _token(starts: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text and not re.fullmatch(f"({starts})[!-~]+", text):
            raise ValueError(starts)
        return text

    return read


def stripe_address(text: str) -> str:
    """The key goes with every request, so it may leave this machine only encrypted."""
    url = site_url(text)
    if url.scheme != "https" and url.hostname not in THIS_MACHINE:
        raise ValueError(text)
    return url.geturl()


def mail_settings() -> dict[str, Any]:
    expected = f"like smtp+tls://user:password@host:587, {PASSWORD_HINT}"
    return setting("EMAIL_URL", "consolemail://", mail_server, expected)


def mail_server(text: str) -> dict[str, Any]:
    """The port decides how TLS begins, and a password leaves this machine only encrypted."""
    url, named = urlsplit(text), dict(Env.email_url_config(text))
    if not url.scheme.startswith("smtp"):
        return named
    if not url.hostname or "@" in url.path + url.query + url.fragment:
        raise ValueError("The password has cut the URL short.")
    wants_implicit = url.scheme in ("smtps", "smtp+ssl") or bool(named.get("EMAIL_USE_SSL"))
    wants_tls = wants_implicit or bool(named.get("EMAIL_USE_TLS"))
    port = url.port or (465 if wants_implicit else 587 if wants_tls or url.password else 25)
    is_implicit = port in IMPLICIT_TLS_PORTS or (wants_implicit and port not in STARTTLS_PORTS)
    needs_tls = wants_tls or port == 587 or bool(url.password and url.hostname not in THIS_MACHINE)
    return named | {
        "EMAIL_PORT": port,
        "EMAIL_USE_SSL": is_implicit,
        "EMAIL_USE_TLS": needs_tls and not is_implicit,
    }


def database(home: Home, url: str) -> dict[str, Any]:
    if not url:
        return private_mysql(home) if home.has_private_mysql else sqlite(home.sqlite_file)
    scheme = urlsplit(url).scheme
    if scheme not in ("mysql", "sqlite"):
        raise ValueError(scheme)
    named = Env.db_url_config(url)
    if scheme == "sqlite":
        return sqlite(home.path / named["NAME"])
    return mysql({**named, "HOST": unquote(named["HOST"])})  # A host may be a socket's path.


def private_mysql(home: Home) -> dict[str, Any]:
    return mysql({"NAME": "bookhall", "USER": "root", "HOST": str(home.mysql_socket)})


# A frozen server must not keep a page's thread. A migration or a task may take its time.
WEB_STATEMENT_SECONDS = 30


def mysql(server: dict[str, Any]) -> dict[str, Any]:
    is_web = os.environ.get(PROCESS_NAME) == "web"
    timeouts = {"read_timeout": WEB_STATEMENT_SECONDS, "write_timeout": WEB_STATEMENT_SECONDS}
    return {
        **server,
        "ENGINE": "django.db.backends.mysql",
        "CONN_MAX_AGE": 3600,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {
            "charset": "utf8mb4",
            "isolation_level": "read committed",
            "init_command": "SET sql_mode = 'STRICT_TRANS_TABLES'",
            "connect_timeout": 5,
            **(timeouts if is_web else {}),
            **server.get("OPTIONS", {}),
        },
    }


def sqlite(file: os.PathLike[str]) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.fspath(file),
        "CONN_MAX_AGE": None,
        # Concurrent writers need all three: WAL, a wait, and the lock taken at BEGIN.
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode = WAL",
            "timeout": 30,
            "transaction_mode": "IMMEDIATE",
        },
    }


@dataclass(frozen=True)
class RedisUrls:
    state: str
    cache: str  # The next database number, because `cache.clear()` flushes a whole one.
    celery: str

    @classmethod
    def parse(cls, text: str) -> Self:
        url = urlsplit(text)
        options = dict(parse_qsl(url.query))
        if url.scheme == "unix":
            server, in_path = f"://{url.netloc}{url.path}", ""
        elif url.scheme in ("redis", "rediss") and url.hostname and url.port != 0:
            server, in_path = f"://{url.netloc}", url.path.strip("/")
        else:
            raise ValueError(url.scheme)
        number = int(options.pop("db", in_path or 0))

        def with_query(start: str, **more: object) -> str:
            return re.sub(r"\?$", "", f"{start}?{urlencode({**options, **more})}")

        if url.scheme == "unix":
            celery = with_query(f"redis+socket{server}", virtual_host=number)
        else:
            if url.scheme == "rediss":
                options.setdefault("ssl_cert_reqs", "required")
            celery = with_query(f"{url.scheme}{server}/{number}")
        state, cache = (with_query(url.scheme + server, db=n) for n in (number, (number + 1) % 16))
        return cls(state, cache, celery)


def mask_bytes(text: str) -> int:
    if not 0 <= (count := int(text)) <= 4:
        raise ValueError(text)
    return count
