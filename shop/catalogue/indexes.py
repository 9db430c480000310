"""Tells the indexes what a write to the catalogue changed. Called inside its transaction."""

from collections.abc import Collection, Sequence

from core.transactions import after_commit
from shop.catalogue import tag_index
from shop.catalogue.changes import Change


def books_saved(changes: Sequence[Change]) -> None:
    after_commit(
        tag_index.forget,
        {slug for change in changes for slug in (*change.added_tags, *change.removed_tags)},
        listing=any(change.is_new or "is_listed" in change.columns for change in changes),
    )


def books_deleted(ids: Collection[int], tag_slugs: Collection[str]) -> None:
    after_commit(tag_index.forget, tag_slugs, listing=True)


def tags_changed(slugs: Collection[str]) -> None:
    """These tags were renamed or deleted."""
    after_commit(tag_index.forget, slugs, listing=False)


def warm() -> None:
    """After an import, so that no visitor has to wait for a rebuild."""
    tag_index.warm()
