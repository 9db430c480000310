"""Illustrations' files. Several chapters may show the same one."""

from django.db.models import QuerySet

from core.batches import batched
from core.db import after_commit
from shop.catalogue.models import private_files
from shop.publishing.models import Illustration


def discard(illustrations: QuerySet[Illustration]) -> None:
    """Call it before they are deleted. Each file goes after the commit, unless still in use."""
    if names := set(illustrations.values_list("file", flat=True)):
        after_commit(_delete_unused, names)


def _delete_unused(names: set[str]) -> None:
    for batch in batched(names, 500):
        in_use = Illustration.objects.filter(file__in=batch).values_list("file", flat=True)
        for name in set(batch).difference(in_use):
            private_files().delete(name)
