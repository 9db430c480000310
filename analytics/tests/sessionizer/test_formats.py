import gzip
import json
from datetime import timedelta

import pytest

from analytics.sessionizer import mapper
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.helpers import BROWSER, NOON, SITE, line, write_log
from analytics.tests.sessionizer.samples import IIS_FIELDS, SERVERS, Request, iis, nginx_json

NOON_MICROSECONDS = int(NOON.timestamp()) * 10**6
every_server = pytest.mark.parametrize("server", SERVERS.values(), ids=SERVERS)


def hit(target, at, came_from=None, **more):
    referrer = came_from and f"https://{SITE}{came_from}"
    return Request(target, NOON + timedelta(seconds=at), referrer, **more)


WALK = [
    hit("/a?x=1", 0),
    hit("/b", 5, "/a"),
    hit("/b.css", 5, "/b"),
    hit("/c", 9, "/a"),
    hit("/d", 12, "/c", host="blog.example"),
    hit("/e", 40),
]


def read_json(**entry):
    usual = {"time": "2024-03-01T12:00:00Z", "ip": "192.0.2.1", "path": "/a", "status": 200}
    return SERVERS["nginx_json"].read([json.dumps(usual | entry)]).row(0, named=True)


@every_server
def test_every_format_gives_the_same_visits(run, server):
    output = run(*server.log(WALK), log_format=server.log_format)
    assert output.paths == ["/a|/b", "/a|/c", "/e"]
    assert output.reasons == ["first_hit", "no_referrer"]
    assert output.visitors == [f"192.0.2.1 {BROWSER}"]
    headers = {"directive": 2} if server.header else {}
    assert output.summary["filtered_reasons"] == {"asset": 1, "other_host": 1, **headers}
    assert output.summary["lines"] == len(server.header) + len(WALK)


def test_files_of_different_formats_make_one_visit(tmp_path, run_files):
    servers = [server for name, server in SERVERS.items() if name != "apache_custom"]
    logs = [
        write_log(tmp_path / str(n), server.log([hit(f"/{n}", n, f"/{n - 1}")]))
        for n, server in enumerate(servers)
    ]
    output = run_files(*logs, log_format=SERVERS["nginx_custom"].log_format)
    assert output.paths == ["/0|/1|/2|/3|/4|/5|/6"]


@every_server
def test_windows_line_ends_and_byte_order_marks_change_nothing(server):
    [text] = map(server.write, WALK[:1])
    records = server.read([text, f"\ufeff{text}\r", f"\0\0{text}"]).drop("line")
    assert records.rows() == [records.row(0)] * 3
    assert records["rejection"].to_list() == [None] * 3


@pytest.mark.parametrize("name", ["nginx_json", "iis"])
def test_bytes_that_are_not_utf8_stay_escaped(run, name):
    output = run(*SERVERS[name].log([Request("/b/\udcfe", user="Ren\udce9")]))
    assert (output.paths, output.visitors) == (["/b/%FE"], [r"Ren\xe9"])
    assert output.summary["kept_not_utf8"] == 1


@pytest.mark.parametrize(
    ("written", "after_noon"),
    [
        ("01/Mar/2024:21:00:00 +0900", 0),
        ("[01/Mar/2024:12:00:00 +0000]", 0),
        ("2024-03-01T17:30:00+05:30", 0),
        ("2024-03-01T04:00:00.25-0800", 250_000),
        ("2024-03-01T12:00:00.123456789Z", 123_456),
        ("2024-03-01 12:00:00", 0),
        ("2024-03-01 13:00:00 +0100", 0),
        ("2024/03/01 12:00:00.5", 500_000),
        (1709294400, 0),
        ("1709294400.125", 125_000),
        (1709294400125, 125_000),
        (1709294400000001, 1),
        (1709294400000000000, 0),
    ],
)
def test_times_are_read_however_they_are_spelled(written, after_noon):
    assert read_json(time=written)["time"] == NOON_MICROSECONDS + after_noon


@pytest.mark.parametrize("written", ["03/01/2024 12:00", "2024-02-30T12:00:00Z", 0.25, "1" * 30])
def test_a_doubtful_time_is_never_guessed(written):
    assert read_json(time=written)["rejection"] == "bad_time"


@pytest.mark.parametrize(
    ("entry", "field", "value"),
    [
        ({"args": "id=7"}, "target", "/a?id=7"),
        ({"request_uri": "/b?id=7", "args": "id=7"}, "target", "/b?id=7"),
        ({"request": "POST /b HTTP/2.0"}, "method", "POST"),
        ({"path": "", "request": "/b"}, "target", "/b"),
        ({"path": "", "request": "-"}, "rejection", "bad_request"),
        ({"host": "web-1", "http_host": SITE}, "host", SITE),
        ({"server_name": "_"}, "host", None),
        ({"userAgent": 'My "own" \ud800'}, "agent", r'My "own" \ud800'),
        ({"ip": "203.0.113.9, 198.51.100.7"}, "client", "198.51.100.7"),
        ({"status": 304.0}, "status", 304),
        ({"status": "many"}, "rejection", "unrecognised"),
    ],
)
def test_json_keys_are_known_by_their_usual_names(entry, field, value):
    assert read_json(**entry)[field] == value


def test_json_that_nginx_escaped_its_own_way_is_read(run):
    text = nginx_json(Request("/caf@", agent="Opera #own#"))
    output = run(text.replace("@", r"\xC3\xA9").replace("#", r"\x22"))
    assert (output.paths, output.visitors) == (["/café"], ['192.0.2.1 Opera "own"'])


def test_other_json_lines_are_rejected_with_a_reason(run):
    good = nginx_json(Request())
    output = run(
        '{"level":"info","ts":1709294400.5,"msg":"serving"}',
        good[:-9],
        "[" * 9999,
        f"{good[:-1]},}},",
    )
    assert output.column("rejected", "reason") == ["unrecognised", "cut_off", "unrecognised"]
    assert output.paths == ["/a"]


def test_json_with_no_referrer_key_is_not_cut_for_want_of_one(run):
    output = run(*(SERVERS["traefik"].write(hit(f"/{at}", at)) for at in (0, 40)))
    assert output.reasons == ["first_hit"]


@pytest.mark.parametrize("split_bytes", [1 << 20, 333, 90])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_w3c_fields_may_change_anywhere(tmp_path, run_files, monkeypatch, split_bytes, compress):
    monkeypatch.setattr(mapper, "BLOCK_BYTES", 150)
    lines = [IIS_FIELDS, iis(hit("/0", 0, user="ann")), iis(hit("/1", 1, "/0", user="ann"))]
    for n, mark in ((2, ""), (4, "\ufeff")):
        names = ["cs-uri-stem", "cs-username"] if mark else ["cs-username", "cs-uri-stem"]
        lines += [f"{mark}#Fields: date time {' '.join(names)} cs(Referer) sc-status\r", "#Remark"]
        for at in (n, n + 1):
            values = f"/{at} ann" if mark else f"ann /{at}"
            lines.append(f"2024-03-01 12:00:0{at} {values} http://{SITE}/{at - 1}?#Fields: 200\r")
    log = write_log(tmp_path / "u_ex.log", lines)
    log.write_bytes(compress(log.read_bytes()))
    output = run_files(log, split_bytes=split_bytes, clean="minimal")
    assert output.paths == ["/0|/1|/2|/3|/4|/5"]
    assert output.summary["filtered_reasons"] == {"directive": 5}


def test_w3c_lines_with_the_wrong_number_of_values_are_rejected(run):
    good = iis(Request())
    output = run(IIS_FIELDS, good[:40], f"{good} more", f"{good} ", good.replace(" - ", '  "" ', 1))
    assert output.column("rejected", "reason") == ["cut_off", "unrecognised"]
    assert output.summary["kept"] == 2


def test_cloudfront_pages_are_not_left_encoded(run):
    assert run(*SERVERS["cloudfront"].log([Request("/caf%C3%A9%20noir")])).paths == ["/café noir"]


@pytest.mark.parametrize("lines", [[IIS_FIELDS], [line().replace("GET /a HTTP/1.1", "-")]])
def test_a_quiet_day_is_still_a_log(run, lines):
    assert run(*lines).summary["lines"] == 1


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["#Fields: time c-ip cs-uri-stem", "12:00:00 192.0.2.1 /a"], "no field for the date"),
        (['{"time": "noon", "ip": "::1", "path": "/a", "status": 200}'], "times that cannot"),
        ([f"{IIS_FIELDS}\r{iis(Request())}"], "CR alone"),
        ([f"[{nginx_json(Request())}]"], "JSON array"),
        (['{"title": "Emma"}'], "not a log in a known format"),
        ([f"Mar 11 12:00:00 web nginx: {line()}"], "give --log-format"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(run, lines, message):
    with pytest.raises(SessionizerError, match=message):
        run(*lines)
