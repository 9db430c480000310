"""One request, as each kind of server would log it."""

import json
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

import polars as pl

from analytics.sessionizer.formats import registry
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.helpers import BROWSER, NOON, SITE


@dataclass(frozen=True)
class Request:
    target: str = "/a"
    time: datetime = NOON
    referrer: str | None = None
    client: str = "192.0.2.1"
    user: str | None = None
    agent: str = BROWSER
    method: str = "GET"
    status: int = 200
    host: str = SITE
    forwarded: str | None = None

    @property
    def stamp(self):
        return f"{self.time:%d/%b/%Y:%H:%M:%S %z}"

    @property
    def line(self):
        return f"{self.method} {self.target} HTTP/1.1"


def escaped(text, quote_mark=r"\""):
    """As Apache does, or nginx with a `quote_mark` of `\\x22`."""
    marks = {ord('"'): quote_mark, ord("\\"): "\\\\"}
    written = (marks.get(b) or (chr(b) if 32 <= b < 127 else rf"\x{b:02x}") for b in text.encode())
    return "".join(written)


def combined(r):
    return (
        f'{r.host}:443 {r.client} - {escaped(r.user or "-")} [{r.stamp}] "{escaped(r.line)}" '
        f'{r.status} 5 "{escaped(r.referrer or "-")}" "{escaped(r.agent)}" "{r.forwarded or "-"}"'
    )


def nginx_json(r):
    entry = {
        "time_iso8601": r.time.isoformat(),
        "remote_addr": r.client,
        "remote_user": r.user or "",
        "request": r.line,
        "status": str(r.status),
        "request_time": 0.002,
        "host": r.host,
        "http_referer": r.referrer or "",
        "http_user_agent": r.agent,
        "http_x_forwarded_for": r.forwarded or "",
    }
    return json.dumps(entry, ensure_ascii=False)


def caddy(r):
    sent = {"User-Agent": r.agent, "Referer": r.referrer, "X-Forwarded-For": r.forwarded}
    request = {
        "remote_ip": r.client,
        "method": r.method,
        "host": r.host,
        "uri": r.target,
        "headers": {"Status": ["500"]} | {name: [value] for name, value in sent.items() if value},
    }
    entry = {"ts": r.time.timestamp(), "request": request, "user_id": r.user or ""}
    return json.dumps(entry | {"status": r.status, "resp_headers": {"Date": ["never"]}})


def traefik(r):
    entry = {
        "ClientAddr": "10.9.9.9:50001",
        "ClientHost": r.client,
        "ClientUsername": r.user or "-",
        "DownstreamStatus": r.status,
        "OriginStatus": 0,
        "RequestHost": r.host,
        "RequestMethod": r.method,
        "RequestPath": r.target,
        "StartUTC": r.time.isoformat(timespec="microseconds").replace("+00:00", "000Z"),
        "request_Referer": r.referrer,
        "request_User-Agent": r.agent,
        "request_X-Forwarded-For": r.forwarded,
        "time": "2030-01-01T00:00:00Z",
    }
    return json.dumps({key: value for key, value in entry.items() if value is not None})


IIS_FIELDS = (
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query cs-username c-ip "
    "cs(User-Agent) cs(Referer) cs-host sc-status X-Forwarded-For"
)


def iis(r):
    stem, _, query = r.target.partition("?")
    values = [r.method, stem, query, r.user, r.client, r.agent, r.referrer, r.host, r.status]
    written = (str(value or "-").replace(" ", "+") for value in [*values, r.forwarded])
    return f"{r.time:%Y-%m-%d %H:%M:%S} 10.0.0.1 {' '.join(written)}"


CLOUDFRONT_FIELDS = (
    "#Fields: date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem sc-status "
    "cs(Referer) cs(User-Agent) cs-uri-query x-host-header x-forwarded-for"
)


def cloudfront(r):
    stem, _, query = r.target.partition("?")
    values = [f"{r.time:%Y-%m-%d}", f"{r.time:%H:%M:%S}", "FRA2", r.client, r.method]
    values += ["d1.cloudfront.net", stem, r.status, r.referrer, r.agent, query, r.host, r.forwarded]
    return "\t".join(quote(str(value or "-"), safe="/:;,()=&?+@!$*") for value in values)


APACHE_FORMAT = r"""LogFormat "%{%Y-%m-%d %H:%M:%S %z}t %V %a %u \"%m %U%q %H\" %>s %D \
\"%{User-agent}i\" \"%{Referer}i\" %{X-Forwarded-For}i" timed"""


def apache_custom(r):
    return (
        f"{r.time:%Y-%m-%d %H:%M:%S %z} {r.host} {r.client} {escaped(r.user or '-')} "
        f'"{escaped(r.line)}" {r.status} 812 "{escaped(r.agent)}" '
        f'"{escaped(r.referrer or "-")}" {r.forwarded or "-"}'
    )


NGINX_FORMAT = """
    log_format piped '$time_iso8601|$status|$remote_addr|$http_x_forwarded_for|'  # Who.
                     '$request_method $scheme://$host$request_uri '
                     'ua="$http_user_agent" ref="$http_referer" user="$remote_user"';
"""


def nginx_custom(r):
    agent, referrer, user = (escaped(v or "-", r"\x22") for v in (r.agent, r.referrer, r.user))
    return (
        f"{r.time.isoformat()}|{r.status}|{r.client}|{r.forwarded or '-'}|{r.method} "
        f'https://{r.host}{escaped(r.target)} ua="{agent}" ref="{referrer}" user="{user}"'
    )


@dataclass(frozen=True)
class Server:
    write: object
    reader: str
    header: tuple[str, ...] = ()
    log_format: str | None = None

    def log(self, requests):
        return [*self.header, *map(self.write, requests)]

    def read(self, lines, **settings):
        """The records of some lines, which come after the header."""
        options = Options(logs=(), site=SITE, out="", log_format=self.log_format, **settings)
        block = "".join(f"{text}\n" for text in lines).encode(errors="surrogateescape")
        reader = registry.make_parser(self.reader, options, "".join(self.header[-1:]))
        return registry.read_records(pl.concat(registry.line_batches(block)), reader)


SERVERS = {
    "combined": Server(combined, registry.NCSA),
    "nginx_json": Server(nginx_json, registry.JSON),
    "caddy": Server(caddy, registry.JSON),
    "traefik": Server(traefik, registry.JSON),
    "iis": Server(iis, registry.W3C, ("#Software: IIS 10.0", IIS_FIELDS)),
    "cloudfront": Server(cloudfront, registry.W3C, ("#Version: 1.0", CLOUDFRONT_FIELDS)),
    "apache_custom": Server(apache_custom, registry.CUSTOM, log_format=APACHE_FORMAT),
    "nginx_custom": Server(nginx_custom, registry.CUSTOM, log_format=NGINX_FORMAT),
}
