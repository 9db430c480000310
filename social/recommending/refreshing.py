"""Builds the model. Whatever imports this loads SciPy."""

import json
import time
from contextlib import suppress

from django.conf import settings
from django.db.models import Count, Exists, Max, OuterRef, Q, Sum
from django.utils import timezone

from accounts.models import Member
from core.files import locked
from shop.catalogue.models import Book
from social.recommending import blending, neighbours, sources, store
from social.recommending.model import Model
from social.shelves.models import LIKED, Audience, Entry

# Beat leaves a model alone this many times as long as it took, so a large shop is not kept busy.
REST = 10


def refresh() -> None:
    with locked(settings.MODEL_FOLDER / "lock"):
        _build(_fingerprint())


def refresh_if_due() -> bool:
    with locked(settings.MODEL_FOLDER / "lock", wait=False) as is_held:
        last = _last_build()
        if not is_held or time.time() < float(last.get("rests_until", 0)):
            return False
        if (fingerprint := _fingerprint()) == last.get("fingerprint"):
            return False
        _build(fingerprint)
        return True


def _build(fingerprint: str) -> None:
    began = time.monotonic()
    catalogue = sources.read_catalogue()
    likes = sources.read_likes(catalogue)
    blend = blending.learn(catalogue, likes)
    store.save(Model(catalogue, neighbours.learn(catalogue, likes), blend))
    rests_until = time.time() + REST * (time.monotonic() - began)
    build = {"fingerprint": fingerprint, "rests_until": rests_until}
    (settings.MODEL_FOLDER / "last-build.json").write_text(json.dumps(build))


def _last_build() -> dict[str, str | float]:
    with suppress(OSError, ValueError):
        if store.current():
            return dict(json.loads((settings.MODEL_FOLDER / "last-build.json").read_text()))
    return {}


def _fingerprint() -> str:
    """Changes with what the model is made of, and daily for whatever it misses."""
    # A mere sign-up is no reason to build again.
    is_waiting = Q(Exists(Entry.objects.filter(LIKED, member=OuterRef("pk"))), is_confirmed=False)
    hidden = Member.objects.filter(Q(is_private=True) | Q(is_active=False) | is_waiting)
    return repr(
        [
            timezone.localdate(),
            Entry.objects.filter(LIKED, audience=Audience.EVERYONE).aggregate(Sum("pk")),
            Book.objects.aggregate(
                Count("pk"), Max("saved_at"), listed=Sum("pk", filter=Q(is_listed=True))
            ),
            hidden.aggregate(Sum("pk")),
        ]
    )
