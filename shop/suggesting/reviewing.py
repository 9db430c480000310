"""Keeps the learned phrases few, recent, and true to the catalogue."""

from django.db.models import QuerySet
from django.utils import timezone

from core.batches import batched
from shop.suggesting import prefixes, searchers
from shop.suggesting.models import Phrase
from shop.suggesting.wording import shared_wording

MAX_SHARED = 2_000
MAX_UNSHARED = 20_000
REVIEWED_AT_ONCE = 100


def review() -> None:
    """Asks again whether the longest-unreviewed phrases may be shared."""
    for phrase in prefixes.shared().defer(None).order_by("reviewed_at")[:REVIEWED_AT_ONCE]:
        if shared_wording(phrase.text, searchers.counted(phrase.searchers)):
            # This also gives it back a place in any full set that has since found room.
            prefixes.publish([(phrase.text, phrase.weight)])
            Phrase.objects.filter(pk=phrase.pk).update(reviewed_at=timezone.now())
        else:
            _unshare(phrase)


def prune() -> None:
    for phrase in prefixes.shared().order_by("-weight")[MAX_SHARED:]:
        _unshare(phrase)
    unshared: QuerySet[Phrase] = Phrase.objects.filter(key="")
    unshared.filter(weight__lt=searchers.faded_weight()).delete()
    surplus = unshared.order_by("-weight").values_list("pk", flat=True)[MAX_UNSHARED:]
    for batch in batched(surplus, 500):
        unshared.filter(pk__in=batch).delete()


def _unshare(phrase: Phrase) -> None:
    # Redis first: if that fails, the phrase is still there to be found by the next run.
    prefixes.withdraw(phrase.text)
    Phrase.objects.filter(pk=phrase.pk).update(text="", key="")
