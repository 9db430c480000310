"""Counts the people who searched for something, without storing who they are or what it was."""

import math
from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address, ip_network

from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Member
from shop.search.models import MAX_PHRASE
from shop.search.words import prefix_key

MEMBER, GUEST = "m", "g"
SHARE = {MEMBER: 1.0, GUEST: 0.5}
MIN_PEOPLE = 3
MAX_OF_EACH_KIND = 100
HALF_LIFE_HOURS = 14 * 24
COUNTED_FOR_HOURS = 90 * 24

# The hour of each pseudonym's latest search. A pseudonym starts with MEMBER or GUEST.
Searchers = Mapping[str, int]


def digest_of(text: str) -> str:
    """Empty for a search that is too short or long to be counted."""
    if not 1 < len(key := prefix_key(text)) <= MAX_PHRASE:
        return ""
    return salted_hmac("phrase", key, algorithm="sha256").hexdigest()[:32]


def enough_until(searchers: Searchers) -> int:
    """The hour until which they are enough to affect what others see. 0 if they are too few."""
    people = 0.0
    for who in sorted(searchers, key=searchers.__getitem__, reverse=True):
        if (people := people + SHARE[who[0]]) >= MIN_PEOPLE:
            return searchers[who] + COUNTED_FOR_HOURS
    return 0


def this_hour() -> int:
    return int(timezone.now().timestamp() // 3600)


def pseudonym(phrase: str, member: Member | None, address: str) -> str:
    """Differs from phrase to phrase, so that one person's searches cannot be linked."""
    # An unconfirmed account costs nothing to open, so it counts as a guest.
    if member and member.is_confirmed:
        kind, who = MEMBER, str(member.pk)
    else:
        kind, who = GUEST, _network(address)
    return kind + salted_hmac("searcher", f"{phrase} {who}", algorithm="sha256").hexdigest()[:12]


def _network(address: str) -> str:
    """Roughly a provider's block, since cookies, user agent and address are easy to change."""
    try:
        host = ip_address(address)
    except ValueError:
        return ""
    if isinstance(host, IPv6Address):
        host = host.ipv4_mapped or host
    return str(ip_network((host.packed, 16 if host.version == 4 else 32), strict=False))


def recent(searchers: Searchers) -> dict[str, int]:
    """The latest searchers of each kind, so that many guests cannot displace the members."""
    since = this_hour() - COUNTED_FOR_HOURS
    latest = sorted(((hour, who) for who, hour in searchers.items() if hour > since), reverse=True)
    return {
        who: hour
        for kind in SHARE
        for hour, who in [pair for pair in latest if pair[1][0] == kind][:MAX_OF_EACH_KIND]
    }


def weight_of(searchers: Searchers) -> float:
    """log2 of the sum of the shares, each doubled for every half-life from 1970 to its hour.

    New searches weigh more instead of old ones less, so a stored weight never has to be lowered.
    """
    if not searchers:
        return 0
    latest = max(searchers.values())
    shares = (
        SHARE[who[0]] * 2 ** ((hour - latest) / HALF_LIFE_HOURS) for who, hour in searchers.items()
    )
    return latest / HALF_LIFE_HOURS + math.log2(sum(shares))


def expired_weight() -> float:
    """The weight of a single search that is too old to count."""
    return (this_hour() - COUNTED_FOR_HOURS) / HALF_LIFE_HOURS
