"""Who has searched for a phrase, and what that weighs. Each person counts once."""

import math
from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address, ip_network

from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Member

MEMBER, GUEST = "m", "g"
SHARE = {MEMBER: 1.0, GUEST: 0.5}
MAX_OF_EACH_KIND = 100
HALF_LIFE_HOURS = 14 * 24
COUNTED_FOR_HOURS = 90 * 24

# Each pseudonym, which begins with its kind, and the hour in which it last searched.
Searchers = Mapping[str, int]


def this_hour() -> int:
    return int(timezone.now().timestamp() // 3600)


def pseudonym(phrase: str, member: Member | None, address: str) -> str:
    """Differs from phrase to phrase, so that one person's searches cannot be strung together."""
    # An unconfirmed account costs nothing to open, so it counts as a guest.
    if member and member.is_confirmed:
        kind, who = MEMBER, str(member.pk)
    else:
        kind, who = GUEST, _network(address)
    return kind + salted_hmac("searcher", f"{phrase} {who}", algorithm="sha256").hexdigest()[:12]


def _network(address: str) -> str:
    """About a provider's block: cookies, the user agent and one address are easily changed."""
    try:
        host = ip_address(address)
    except ValueError:
        return ""
    if isinstance(host, IPv6Address):
        host = host.ipv4_mapped or host
    return str(ip_network((host.packed, 16 if host.version == 4 else 32), strict=False))


def counted(searchers: Searchers) -> dict[str, int]:
    """The latest of each kind, so that a crowd of guests displaces no member."""
    since = this_hour() - COUNTED_FOR_HOURS
    recent = sorted(((hour, who) for who, hour in searchers.items() if hour > since), reverse=True)
    return {
        who: hour
        for kind in SHARE
        for hour, who in [pair for pair in recent if pair[1][0] == kind][:MAX_OF_EACH_KIND]
    }


def members(searchers: Searchers) -> int:
    return sum(who[0] == MEMBER for who in searchers)


def people(searchers: Searchers) -> float:
    return sum(SHARE[who[0]] for who in searchers)


def weight(searchers: Searchers) -> float:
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


def faded_weight() -> float:
    """That of one search too old to count."""
    return (this_hour() - COUNTED_FOR_HOURS) / HALF_LIFE_HOURS
