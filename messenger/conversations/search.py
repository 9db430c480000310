"""Searching the messages that one member can read.

It matches substrings rather than whole words, which Chinese, Japanese and Korean need.
"""

import re

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Invalid
from core.redis.rate_limit import Rate, count_call
from core.text import encodable, fold
from messenger.conversations import queries
from messenger.conversations.models import Conversation, Message
from social.graph.queries import blocked_either_way

MAX_LENGTH = 200
MAX_WORDS = 10
# A search reads all of the member's conversations.
RATE = Rate.parse("60/minute")

# A phrase in double quotes, or a word.
TERM = re.compile(r'["“„«]([^"“”«»]+)["“”»]|(\S+)')
PUNCTUATION = ".,;:!?'\"()[]“”„«»、。¿¡—–"
# Not a character class, since MariaDB compares bytes.
BETWEEN_WORDS = f"({'|'.join(map(re.escape, PUNCTUATION + ' -'))})+"


def search_messages(member: Member, query: str, rows: slice) -> list[Message]:
    """Finds messages with every word and quoted phrase, ignoring case and accents. Latest first."""
    terms = parse_terms(query[: MAX_LENGTH + 1])
    if len(query) > MAX_LENGTH or len(terms) > MAX_WORDS:
        raise Invalid(
            _("Search for at most %(words)d words and %(length)d characters.")
            % {"words": MAX_WORDS, "length": MAX_LENGTH}
        )
    if not terms:
        return []
    count_call(f"message-search:{member.pk}", RATE)
    first_seqs = dict(queries.participations_of(member).values_list("conversation", "first_seq"))
    readable = (
        ~Q(conversation=pk) | queries.readable_from(first)
        for pk, first in first_seqs.items()
        if first > 1
    )
    found = Message.objects.filter(
        contains_terms(terms), *readable, conversation__in=first_seqs, is_event=False
    )
    if blocked := blocked_either_way(member):
        found = found.exclude(sender__in=blocked, conversation__kind__in=Conversation.GROUP_KINDS)
    latest = found.order_by("-sent_at", "-pk")[rows]
    return list(latest.select_related("sender", "conversation").defer("search_text"))


def parse_terms(query: str) -> list[list[str]]:
    """Each term is a list of words. Punctuation around them is dropped, unless that is all."""
    typed = (phrase or word for phrase, word in TERM.findall(fold(encodable(query))))
    terms = [[bare for word in term.split() if (bare := word.strip(PUNCTUATION))] for term in typed]
    return list(filter(None, terms)) or [[word] for word in fold(encodable(query)).split()]


def contains_terms(terms: list[list[str]]) -> Q:
    """A filter on `search_text`. A phrase matches with any punctuation between its words."""
    words = (Q(search_text__contains=word) for term in terms for word in term)
    phrases = (BETWEEN_WORDS.join(map(re.escape, term)) for term in terms if len(term) > 1)
    return Q(*words, *(Q(search_text__regex=phrase) for phrase in phrases))
