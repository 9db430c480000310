"""What the fields of a log mean, judged by their names."""

import re
from collections.abc import Iterable
from functools import lru_cache

# nginx's variables, the keys of JSON logs and W3C's fields. Of two names, the earlier is believed.
_NAMES = {
    "host": "x-host-header cs-host http_host RequestHost vhost virtual_host domain host "
    "server_name cs(Host)",
    "client": "client_ip ClientHost remote_addr remote_ip c-ip remote_address remote_host "
    "ClientAddr client_address client ip ip_address src_ip source_ip remote c-dns",
    "forwarded": "http_x_forwarded_for x-forwarded-for cs(X-Forwarded-For) "
    "request_X-Forwarded-For proxy_add_x_forwarded_for forwarded_for xff x_forward_for "
    "http_cf_connecting_ip http_x_real_ip x_real_ip",
    "user": "remote_user ClientUsername cs-username user_id username user auth_user",
    "time": "time_iso8601 time_local StartUTC StartLocal timestamp time ts datetime start_time "
    "local_time time-utc msec",
    "date": "date date-utc",
    "request": "request request_line req",
    "method": "request_method method cs-method http_method verb",
    "target": "request_uri RequestPath cs-uri-stem cs-uri request_url uri url path uri_path",
    "query": "cs-uri-query query_string args query uri_query",
    "status": "status DownstreamStatus sc-status status_code response_status response_code "
    "http_status response code",
    "referrer": "http_referer http_referrer referer referrer request_Referer cs(Referer) "
    "cs(Referrer)",
    "agent": "http_user_agent user_agent request_User-Agent cs(User-Agent) agent ua",
}
ROLES = tuple(_NAMES)


def _plain(name: str) -> str:
    """Without case or punctuation, except that `cs(Host)` is not `cs-host`."""
    return re.sub(r"[^a-z0-9(]", "", name.lower())


_MEANINGS = {
    _plain(name): (rank, role)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}


@lru_cache(maxsize=1000)
def positions(names: tuple[str, ...]) -> dict[str, int]:
    """For each role that one of the names can fill, the position of the best."""
    known = sorted(
        (*_MEANINGS[plain], position)
        for position, plain in enumerate(map(_plain, names))
        if plain in _MEANINGS
    )
    return {role: position for _, role, position in reversed(known)}


def lacking(roles: Iterable[str]) -> str | None:
    """What a log with only these roles leaves out, though visits cannot be found without it."""
    needs = {
        "time": {"time", "date"},
        "client's address": {"client", "forwarded", "user"},
        "request": {"request", "target"},
    }
    present = set(roles)
    return next((need for need, any_of in needs.items() if not any_of & present), None)
