import pytest

from analytics.tests.sessionizer.helpers import BROWSER, line
from analytics.tests.sessionizer.samples import SERVERS, Request

TRUSTED = ("10.0.0.0/8", "2001:db8:f::/48")
CHAIN = "203.0.113.9, 198.51.100.7"


def client_of(text):
    return SERVERS["combined"].read([text], trusted_proxies=TRUSTED)["client"].item()


@pytest.mark.parametrize("server", SERVERS.values(), ids=SERVERS)
def test_only_a_trusted_peer_is_believed(run, server):
    lines = server.log(Request(client=peer, forwarded=CHAIN) for peer in ("10.0.0.2", "192.0.2.1"))
    output = run(*lines, log_format=server.log_format, trusted_proxies=("10.0.0.2/32",))
    assert output.visitors == [f"192.0.2.1 {BROWSER}", f"198.51.100.7 {BROWSER}"]


def test_no_peer_is_trusted_unless_named(run):
    assert run(f'{line(client="10.0.0.2")} "{CHAIN}"').visitors == [f"10.0.0.2 {BROWSER}"]


@pytest.mark.parametrize(
    ("peer", "extra", "client"),
    [
        ("10.0.0.2", '"203.0.113.9, 198.51.100.7,10.1.1.1"', "198.51.100.7"),
        ("10.0.0.2", '"10.2.2.2, 10.1.1.1"', "10.2.2.2"),
        ("10.0.0.2", '"<script>, 198.51.100.7:50001"', "198.51.100.7:50001"),
        ("10.0.0.2", '"203.0.113.9, unknown, 10.1.1.1"', "10.1.1.1"),
        ("10.0.0.2", '"-"', "10.0.0.2"),
        ("10.0.0.2", "", "10.0.0.2"),
        ("10.0.0.2:50001", '"2001:db8::1"', "2001:db8::1"),
        ("[2001:db8:f::2]:443", f'"{CHAIN}"', "198.51.100.7"),
        ("::ffff:10.0.0.2", f"{CHAIN} 0.25", "198.51.100.7"),
        ("10.0.0.2", f'0.25 "shop.example" "{CHAIN}"', "198.51.100.7"),
        ("10.0.0.2", f'up="192.0.2.80" xff="{CHAIN}"', "198.51.100.7"),
        ("10.0.0.2", '"-" "192.0.2.80:8080"', "10.0.0.2"),
        ("proxy.example", f'"{CHAIN}"', "proxy.example"),
        (f"{CHAIN}, 10.0.0.2", "", "198.51.100.7"),
        (f"shop.example {CHAIN}", "", "198.51.100.7"),
    ],
)
def test_the_client_is_the_nearest_hop_that_is_not_trusted(peer, extra, client):
    for agent in ("Plain", r"An \"odd\" line"):
        assert client_of(f"{line(client=peer, agent=agent)} {extra}") == client
