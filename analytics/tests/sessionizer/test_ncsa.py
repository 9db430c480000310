import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import ncsa
from analytics.sessionizer.formats.base import RECORD
from analytics.sessionizer.sources import MAX_LINE_BYTES
from analytics.tests.sessionizer.helpers import BROWSER, line


def test_ports_do_not_tell_clients_apart(run):
    clients = ["2001:db8::1", "[2001:db8::1]:443", "192.0.2.1:501", "192.0.2.1:502", "pc.example"]
    output = run(*(line(came_from=None, client=client) for client in clients))
    assert output.summary["kept"] == 5
    assert output.visitors == ["192.0.2.1", "2001:db8::1", "pc.example"]


def test_a_visitor_is_the_user_or_else_address_and_agent(run):
    output = run(
        line(user="Ann Lee"),
        line(user="Ann Lee", client="192.0.2.9"),
        line(user='""'),
        line(agent="Lynx/2"),
        clean="minimal",
    )
    assert output.visitors == ["192.0.2.1 Lynx/2", f"192.0.2.1 {BROWSER}", "Ann Lee"]


@pytest.mark.parametrize("quote", [r"\"", r"\x22"])
def test_an_escaped_quote_is_part_of_the_agent(run, quote):
    output = run(line(agent=rf"Opera {quote}own{quote} C:\\"))
    assert output.visitors == ['192.0.2.1 Opera "own" C:\\']


@pytest.mark.parametrize(
    "odd",
    [
        line() + ' "203.0.113.9" rt=0.2',
        line() + "\r",
        "\ufeff" + line(),
        "\0\0" + line(),
        "www.shop.example:443 " + line(),
        line().replace(" - - ", " ident - "),
        line().replace(" HTTP/1.1", ""),
        line("http://shop.example/a"),
        line().replace(" - - ", " - [192.0.2.1] - - "),
        line().replace(" - - ", " shop.example - "),
        line().replace(" - - ", " shop.example - - "),
        *(f"{host} {line()}" for host in ("127.0.1.1:80", "localhost:80", "web-01", "[::1]:80")),
    ],
)
def test_a_line_written_another_way_reads_the_same(run, odd):
    assert run(odd).files == run(line()).files


def test_other_hosts_are_filtered(run):
    ours = [f"{host} {line('/b')}" for host in ("shop.example", "shop.example:443")]
    output = run("blog.example " + line(), line("http://blog.example/a"), *ours)
    assert output.summary["filtered_reasons"] == {"other_host": 2}
    assert output.paths == ["/b"]


def test_bytes_that_are_not_utf8_stay_escaped_and_are_counted(run):
    output = run(
        line("/b/%FF"),
        line("/b/\udcfe"),
        line(r"/caf\xc3\xa9"),
        line("/c", user="Ren\udce9"),
    )
    assert sorted(output.paths) == ["/b/%FE", "/b/%FF", "/c", "/café"]
    assert r"Ren\xe9" in output.visitors
    assert output.summary["kept_not_utf8"] == 3


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("", "blank_line"),
        ("x^ looks like zlib", "unrecognised"),
        (line()[:25], "cut_off"),
        (line()[:52], "cut_off"),
        (line()[:-5], "cut_off"),
        (line().replace("GET /a HTTP/1.1", "-"), "bad_request"),
        (line().replace("GET /a HTTP/1.1", r"\x16\x03\x01"), "bad_request"),
        (line().replace("01/Mar", "30/Feb"), "bad_time"),
        (line("/" + "a" * MAX_LINE_BYTES), "line_too_long"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_listed_and_the_run_goes_on(run, bad, reason):
    output = run(bad, line("/b"), bad)
    listed = [(row["line"], row["reason"], row["text"]) for row in output.rows("rejected")]
    assert listed == [("1", reason, bad[:500]), ("3", reason, bad[:500])]
    assert output.summary["rejected_reasons"] == {reason: 2}
    assert output.paths == ["/b"]


def test_only_the_first_thousand_rejected_lines_are_listed(run):
    output = run(*["noise"] * 1500, line(), split_bytes=2000)
    assert output.column("rejected", "line") == [str(n) for n in range(1, 1001)]
    assert output.summary["rejected"] == 1500


@st.composite
def damaged_lines(draw):
    whole = [line(user="a b"), line(came_from=None), line() + ' "-" 7', "shop.example:80 " + line()]
    whole += [line().replace(" - - ", " shop.example - - "), "10.0.0.5 " + line()]
    text = draw(st.sampled_from(whole))
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(text)))
        inserted = draw(st.sampled_from(["", " - ", *' "\\[]-\t\r0é,']))
        text = text[:at] + inserted + text[at + draw(st.sampled_from([0, 1, 2, 200])) :]
    return text


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(damaged_lines(), min_size=40, max_size=40))
def test_the_fast_route_agrees_with_the_exact_one(texts):
    lines = pl.DataFrame({"text": texts, "line": range(len(texts))})
    exact = ncsa._to_records(ncsa._parse_exactly(lines)).select(RECORD.names())
    either = ncsa.NcsaFormat().parse(lines).select(RECORD.names()).sort("line")
    assert either.schema == RECORD
    assert either.rows() == exact.rows()


@pytest.mark.parametrize("fields", [" blog.example - ", " blog.example ann ", " blog.example - - "])
def test_a_host_after_the_client_is_heeded(run, fields):
    output = run(line().replace(" - - ", fields), line("/b"))
    assert output.summary["filtered_reasons"] == {"other_host": 1}


def test_a_site_with_a_machines_name_is_told_from_others(run):
    output = run(*(f"{host} {line()}" for host in ("wiki", "tracker", "127.0.1.1")), site="wiki")
    assert output.summary["filtered_reasons"] == {"other_host": 1}


@pytest.mark.parametrize(
    "variant",
    [
        line().replace(" 200 5 ", " 200 5 1234 "),
        line().replace(" - - ", " - - 1234 "),
        "access.log.1:" + line(),
        "access.log:" + line(client="2001:db8::1"),
        "access.log:shop.example:443 " + line(),
        "shop.example " + line().replace(" - - ", " - "),
    ],
)
def test_a_variant_that_would_be_misread_is_refused(run, variant):
    assert run(line(), variant).summary["rejected_reasons"] == {"unrecognised": 1}
    with pytest.raises(SessionizerError, match="--log-format"):
        run(variant)


@pytest.mark.parametrize("time", ["01/Mar/0000:12:00:00 +0000", "31/Dec/9999:23:59:59 -1200"])
def test_a_time_out_of_range_is_rejected(run, time):
    output = run(line(), line().replace("01/Mar/2024:12:00:00 +0000", time))
    assert output.summary["rejected_reasons"] == {"bad_time": 1}


def test_prefixes_are_decoded_as_pages_are(run):
    lines = line("/caf%C3%A9/a"), line("/my%20files/a.js")
    output = run(*lines, exclude=("/caf%C3%A9",), include=("/my%20files",))
    assert output.paths == ["/my files/a.js"]


def test_a_plus_in_an_iis_path_is_a_space(run):
    fields = "#Fields: date time c-ip cs-uri-stem"
    assert run(fields, "2024-03-01 12:00:00 192.0.2.1 /my+page").paths == ["/my page"]
