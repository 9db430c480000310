"""The client behind proxies that are trusted."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import polars as pl

from analytics.sessionizer.formats.base import LogFormat

_client, _forwarded = pl.col("client"), pl.col("forwarded")


class BehindProxies:
    def __init__(self, log_format: LogFormat, trusted: Iterable[str]) -> None:
        self._log_format = log_format
        self._trusted = [ip_network(network, strict=False) for network in trusted]

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        records = self._log_format.parse(lines).with_columns(chain=_forwarded + "," + _client)
        chains = records["chain"].drop_nulls().unique()
        origins = pl.Series([self._origin(chain) for chain in chains], dtype=pl.String)
        origin = pl.col("chain").replace_strict(chains, origins, default=_client)
        return records.with_columns(client=origin) if len(chains) else records

    def _origin(self, chain: str) -> str:
        """Read from the right: whatever a stranger says of earlier hops may be made up."""
        *earlier, client = (hop.strip() for hop in chain.split(","))
        while earlier and self._is_trusted(client) and address_of(earlier[-1]):
            client = earlier.pop()
        return client

    def _is_trusted(self, hop: str) -> bool:
        address = address_of(hop)
        return address is not None and any(address in network for network in self._trusted)


def address_of(hop: str) -> IPv4Address | IPv6Address | None:
    if hop.startswith("["):
        hop = hop[1:].partition("]")[0]
    elif hop.count(":") == 1:
        hop = hop.partition(":")[0]
    try:
        address = ip_address(hop)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
