"""Searching the messages that one member can read.

It looks for fragments rather than words, which is what Chinese, Japanese and Korean need.
"""

import re

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Invalid
from core.redis.rate_limit import Rate, count_call
from core.text import encodable, fold
from messenger import history, seats
from messenger.models import Message
from social import graph

MAX_LENGTH = 200
MAX_WORDS = 10
# A search reads all of the member's conversations.
RATE = Rate.parse("60/minute")

# A phrase in double quotes, or a word.
TERM = re.compile(r'["“„«]([^"“”«»]+)["“”»]|(\S+)')
PUNCTUATION = ".,;:!?'\"()[]“”„«»、。¿¡—–"
# Not a character class, since MariaDB compares bytes.
BETWEEN_WORDS = f"({'|'.join(map(re.escape, PUNCTUATION + ' -'))})+"


def terms_of(query: str) -> list[list[str]]:
    """Each as its words, without the punctuation around them unless there is nothing else."""
    typed = (phrase or word for phrase, word in TERM.findall(fold(encodable(query))))
    terms = [[bare for word in term.split() if (bare := word.strip(PUNCTUATION))] for term in typed]
    return list(filter(None, terms)) or [[word] for word in fold(encodable(query)).split()]


def holding(terms: list[list[str]]) -> Q:
    """For a `search_text`. A phrase is found whatever punctuation stands between its words."""
    words = (Q(search_text__contains=word) for term in terms for word in term)
    phrases = (BETWEEN_WORDS.join(map(re.escape, term)) for term in terms if len(term) > 1)
    return Q(*words, *(Q(search_text__regex=phrase) for phrase in phrases))


def messages_matching(member: Member, query: str, rows: slice) -> list[Message]:
    """Those that hold every word and quoted phrase, whatever its case and accents. Latest first."""
    terms = terms_of(query[: MAX_LENGTH + 1])
    if len(query) > MAX_LENGTH or len(terms) > MAX_WORDS:
        raise Invalid(
            _("Search for at most %(words)d words and %(length)d characters.")
            % {"words": MAX_WORDS, "length": MAX_LENGTH}
        )
    if not terms:
        return []
    count_call(f"message-search:{member.pk}", RATE)
    first_seqs = dict(seats.seats_of(member).values_list("conversation", "first_seq"))
    found = Message.objects.filter(
        holding(terms),
        *(
            ~Q(conversation=pk) | history.readable_from(first)
            for pk, first in first_seqs.items()
            if first > 1
        ),
        conversation__in=first_seqs,
        is_event=False,
    )
    if estranged := graph.estranged_from(member):
        found = found.exclude(sender__in=estranged, conversation__kind__in=history.AMONG_MANY)
    latest = found.order_by("-sent_at", "-pk")[rows]
    return list(latest.select_related("sender", "conversation").defer("search_text"))


def excerpt(text: str, query: str, length: int = 200) -> str:
    """The part of a long message around the first word searched for."""
    word = terms_of(query)[0][0]
    # Folding changes lengths, so the place is found by halving the text itself.
    low, high = 0, len(text)
    while high - low > length // 8:
        middle = (low + high) // 2
        low, high = (low, middle) if word in fold(text[:middle]) else (middle, high)
    start = max(0, min(high - length // 2, len(text) - length))
    return "…" * (start > 0) + text[start : start + length] + "…" * (start + length < len(text))
