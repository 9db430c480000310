from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry, w3c
from analytics.sessionizer.formats.base import RECORD, Rejection
from analytics.tests.sessionizer.helpers import line
from analytics.tests.sessionizer.samples import SERVERS, Request, Server

seeded = settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
every_server = pytest.mark.parametrize("name", SERVERS)

SNIPPETS = [*' "\\[]{}:,#-+%\t\r\0é0', "", " - ", r"\x", r"\xff", r"\ud800", "\udcff", "\ufeff"]
SNIPPETS += ["#Fields: ", "null", "1e999", "9" * 30]
WORDS = st.text("abZ09.é書📚", min_size=1, max_size=8)
AWKWARD = st.text("ab \"\\[]{}|,;=-'é📚", max_size=12).map(lambda text: f"A{text}z")
URL_PARTS = st.text("ab09/._~=&", max_size=8)

requests = st.builds(
    Request,
    target=st.builds("/{}{}".format, URL_PARTS, st.just("") | URL_PARTS.map("?q{}".format)),
    time=st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)).map(  # noqa: DTZ001
        lambda time: time.replace(microsecond=0)
    ),
    referrer=st.none() | URL_PARTS.map("https://other.example/{}".format),
    client=st.ip_addresses().map(str),
    user=st.none() | WORDS,
    agent=AWKWARD,
    method=st.sampled_from(["GET", "POST", "M-SEARCH"]),
    status=st.integers(100, 599),
)


def damaged(random, text):
    for _ in range(random.randint(0, 3)):
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(SNIPPETS) + text[at + random.choice([0, 0, 1, 3, 500]) :]
    return text


def damaged_log(random, server):
    usual = [server.write(Request()), server.write(Request(user="ann", forwarded="::1, 10.0.0.1"))]
    return [damaged(random, random.choice([*usual * 5, *server.header])) for _ in range(150)]


@every_server
@seeded
@given(st.lists(requests, min_size=1, max_size=5))
def test_what_a_server_writes_is_read_back(name, written):
    records = SERVERS[name].read(map(SERVERS[name].write, written))
    for request, record in zip(written, records.rows(named=True), strict=True):
        assert record["rejection"] is None
        assert record["time"] == request.time.timestamp() * 10**6
        assert record["host"].removesuffix(":443") == request.host
        assert record["referrer"] in ([request.referrer] if request.referrer else ["", "-"])
        assert record["user"] == (None if name == "cloudfront" else request.user)
        for field in ("client", "method", "target", "status", "agent"):
            assert record[field] == getattr(request, field)


@every_server
@seeded
@given(st.randoms(use_true_random=True), st.lists(st.binary(max_size=30), max_size=5))
def test_any_line_is_read_whole_or_rejected_with_a_reason(name, random, noise):
    lines = damaged_log(random, SERVERS[name])
    lines += [data.replace(b"\n", b"").decode(errors="surrogateescape") for data in noise]
    records = SERVERS[name].read(lines, trusted_proxies=("192.0.2.0/24",))
    assert records.schema == RECORD
    assert records["line"].to_list() == list(range(1, len(lines) + 1))
    assert set(records["rejection"]) <= {None, *Rejection}
    read = records.filter(pl.col("rejection").is_null())
    needed = read.select("time", "method", "target", "status", pl.coalesce("user", "client"))
    assert needed.drop_nulls().height == read.height


@seeded
@given(st.randoms(use_true_random=True))
def test_a_w3c_log_reads_the_same_wherever_it_is_split(random):
    server = SERVERS["iis"]
    lines, at = damaged_log(random, server), random.randint(1, 149)
    before = "".join(f"{text}\n" for text in lines[:at]).encode(errors="surrogateescape")
    later = Server(None, registry.W3C, (*server.header, *w3c.directives_in(before)))
    whole = server.read(lines).drop("line")
    assert later.read(lines[at:]).drop("line").rows() == whole[at:].rows()


@pytest.mark.parametrize("name", ["apache_custom", "nginx_custom"])
@seeded
@given(st.randoms(use_true_random=True))
def test_any_format_string_is_used_or_explained(name, random):
    for _ in range(3):
        log_format = damaged(random, SERVERS[name].log_format).replace("\udcff", "(")
        try:
            records = Server(None, registry.CUSTOM, log_format=log_format).read([line()])
        except SessionizerError as error:
            assert str(error).startswith("The log format")
        else:
            assert records.height == 1
