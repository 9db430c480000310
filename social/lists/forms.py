"""The form that arranges one page of a list."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.db import atomic_write
from core.forms import ChangesOnly, LinesField
from core.text import tidy_lines
from social.lists import services
from social.shelves.models import MAX_NOTE, Shelf, ShelfItem
from social.shelves.services import MAX_BOOKS


def _text(label: Any) -> LinesField:
    widget = forms.Textarea({"rows": 2, "dir": "auto"})
    return LinesField(label=label, max_length=MAX_NOTE, required=False, widget=widget)


class ArrangeForm(ChangesOnly, forms.Form):
    description = _text(_("Introduction"))
    is_featured = forms.BooleanField(
        label=_("One of the shop’s lists"),
        required=False,
        help_text=_(
            "Its notes show on the books’ pages, signed with your name. "
            "It can go on the front page, and have a discount."
        ),
    )

    def __init__(self, data: Any, shelf: Shelf, items: Sequence[ShelfItem], first: int) -> None:
        super().__init__(
            data, initial={"description": shelf.description, "is_featured": shelf.is_featured}
        )
        self.shelf, self.items = shelf, items
        if not (shelf.is_featured or shelf.member.has_perm(services.FEATURE)):
            del self.fields["is_featured"]
        for place, item in enumerate(items, first):
            self.fields[f"note-{item.pk}"] = _text(_("Your note"))
            self.fields[f"place-{item.pk}"] = forms.IntegerField(
                label=_("Place"), min_value=1, max_value=MAX_BOOKS, required=False
            )
            self.initial.update({f"note-{item.pk}": item.note, f"place-{item.pk}": place})

    def rows(self) -> list[tuple[ShelfItem, forms.BoundField, forms.BoundField]]:
        return [(item, self[f"place-{item.pk}"], self[f"note-{item.pk}"]) for item in self.items]

    @atomic_write
    def save(self) -> None:
        # An older tab did not show the books that were added since.
        sent = {
            n: v for n, v in self.changes.items() if n in self.data or f"initial-{n}" in self.data
        }
        sent = {name: tidy_lines(v) if isinstance(v, str) else v for name, v in sent.items()}
        by_item = [(*name.split("-"), value) for name, value in sent.items() if "-" in name]
        services.arrange(
            self.shelf,
            notes={int(pk): value for kind, pk, value in by_item if kind == "note"},
            places={
                int(pk): int(value) for kind, pk, value in by_item if kind == "place" and value
            },
        )
        services.describe(self.shelf, **{name: v for name, v in sent.items() if "-" not in name})
