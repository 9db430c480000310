from collections.abc import Collection
from typing import Any

from django.dispatch import receiver

from messenger.serials import subscribing
from shop.catalogue.models import Author
from shop.catalogue.signals import labels_merging


@receiver(labels_merging, sender=Author)
def _authors_merging(kept: Author, others: Collection[int], **signal: Any) -> None:
    subscribing.pass_subscribers(kept, others)
