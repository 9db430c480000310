import pytest

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry
from analytics.tests.sessionizer.helpers import NOON, line
from analytics.tests.sessionizer.samples import SERVERS, Server

APACHE = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
IN_CONFIG = APACHE.replace('"', r"\"")
NGINX_START = '$remote_addr - $remote_user [$time_local] "$request" '
NGINX_END = '$status $body_bytes_sent "$http_referer" "${http_user_agent}"'
NOON_MICROSECONDS = int(NOON.timestamp()) * 10**6


def read(log_format, *lines):
    return Server(None, registry.CUSTOM, log_format=log_format).read(lines)


@pytest.mark.parametrize(
    "pasted",
    [
        "combined",
        APACHE,
        IN_CONFIG,
        f'"{IN_CONFIG}"',
        f'  LogFormat "{IN_CONFIG}" combined\n',
        f'CustomLog ${{APACHE_LOG_DIR}}/access.log "{IN_CONFIG}" env=!quiet',
        NGINX_START + NGINX_END,
        f"'{NGINX_START}'\n    '{NGINX_END}';",
        f"log_format  main  '{NGINX_START}'\n    '{NGINX_END}';  # The usual.",
        f"main escape=default '{NGINX_START}{NGINX_END}'",
    ],
)
def test_a_format_is_taken_as_it_was_pasted(pasted):
    lines = [
        line("/a b", 5, "/c", user="Ann Lee", zone=9),
        line(r"/caf\xc3\xa9", agent=r"My \"own\" C:\\", client="2001:db8::1") + " 0.25",
    ]
    assert read(pasted, *lines).rows() == SERVERS["combined"].read(lines).rows()


@pytest.mark.parametrize(
    ("log_format", "text", "expected"),
    [
        (
            "%h [%{%d/%b/%Y:%T}t.%{msec_frac}t %{%z}t] %r",
            "::1 [01/Mar/2024:13:00:00.250 +0100] GET /a HTTP/1.1",
            {"time": NOON_MICROSECONDS + 250_000, "target": "/a", "status": 200, "referrer": None},
        ),
        (
            r"%{begin:usec}t\t%h\t%U\t%q\t%400,501{User-agent}i 100%%",
            f"{NOON_MICROSECONDS}\t::1\t/50% off?\t?id=7\tMy own 100%",
            {"time": NOON_MICROSECONDS, "target": "/50%25 off%3F?id=7", "agent": "My own"},
        ),
        (
            "$msec $http_x_forwarded_for $upstream_addr $uri$is_args$args $status",
            "1709294400.000 203.0.113.9, 192.0.2.1 10.0.0.5:80, 10.0.0.6:80 /a?id=7 304",
            {"client": "192.0.2.1", "target": "/a?id=7", "status": 304},
        ),
        (
            'log_format j escape=json \'{"w":"$remote_addr","t":$msec,"r":"$request",'
            '"b":"$http_user_agent"}\';',
            r'{"w":"::1","t":1709294400.0,"r":"GET /a HTTP/1.1","b":"\u0041 \"b\""}',
            {"client": "::1", "agent": 'A "b"'},
        ),
        (
            """log_format raw escape=none '$remote_addr $msec "$request" "$http_user_agent"';""",
            r'::1 1709294400.0 "GET /a HTTP/1.1" "My "own" C:\\"',
            {"agent": r'My "own" C:\\'},
        ),
        (
            "$day $clock $machine nginx: " + NGINX_START + NGINX_END,
            f"Mar 11 12:00:00 web nginx: {line()}",
            {"client": "192.0.2.1", "user": None},
        ),
        (
            "$remote_addr:$remote_port $msec $host$request_uri $upstream_status $remote_user",
            "2001:db8::1:50001 1709294400.0 my-shop.example/a 502, 200 Ann Lee",
            {"client": "2001:db8::1", "host": "my-shop.example", "user": "Ann Lee"},
        ),
        (APACHE, line()[:-9], {"rejection": "unrecognised"}),
        (APACHE, line().replace("GET /a HTTP/1.1", "-"), {"rejection": "bad_request"}),
    ],
    ids=range(9),
)
def test_fields_are_found_wherever_the_format_puts_them(log_format, text, expected):
    record = read(log_format, text).row(0, named=True)
    assert {name: record[name] for name in ["rejection", *expected]} == {
        "rejection": None
    } | expected


@pytest.mark.parametrize(
    ("log_format", "message"),
    [
        (' -  [] ""', "single quotes"),
        ("%h %r", "no field for the time"),
        ("$time_local $request", "no field for the client"),
        ("%h %t %>s", "no field for the request"),
        ("%h %{%H:%M}t %r", "lacks the date"),
        ("%h %{%F %T %Q}t %r", "uses %Q"),
        ("%h %{%F %H}t %r", "cannot be used"),
    ],
)
def test_a_format_that_cannot_work_is_explained(log_format, message):
    with pytest.raises(SessionizerError, match=message):
        read(log_format, line())
