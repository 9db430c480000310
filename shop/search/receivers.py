"""Records each search that found something, for autocomplete."""

import logging

from django.dispatch import receiver
from django.http import HttpRequest
from redis import RedisError

from accounts.requests import signed_in, viewer_of
from shop.search import history, phrases
from shop.search.signals import searched
from shop.search.words import prefix_key

logger = logging.getLogger(__name__)


@receiver(searched)
def record_search(request: HttpRequest, text: str, corrected: bool, **_signal: object) -> None:
    try:
        # The API goes by its token alone, whatever cookie comes with it.
        member = viewer_of(request) if hasattr(request, "auth") else signed_in(request)
        if member and prefix_key(text):
            history.add_search(member, text)
        if not corrected:  # A misspelling is in no book, so it could never be shared.
            phrases.count_search(text, member, request.META.get("REMOTE_ADDR", ""))
    except RedisError as error:
        logger.warning("Redis missed a search: %s", error)
    except Exception:  # Whatever went wrong, the visitor still gets their books.
        logger.exception("A search could not be recorded.")
