"""The forms that shelve, rate and review a book, and rename a shelf."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.forms import ChangesOnly
from shop.catalogue.models import Book
from social.reviews.services import delete_review, write_review
from social.shelves import queries, services
from social.shelves.models import (
    MAX_REVIEW,
    MAX_SHELF_NAME,
    Audience,
    Entry,
    Shelf,
    Status,
    narrower_than,
)

RATING_CHOICES = [
    ("", _("Not rated")),
    *((f"{stars:.2f}", f"★ {stars.normalize()}") for stars in reversed(services.RATINGS)),
]


class MarkForm(forms.Form):
    """One click on a book's page. It changes only what it names."""

    status = forms.ChoiceField(choices=Status, required=False)
    is_liked = forms.BooleanField(required=False)
    rating = forms.DecimalField(required=False, max_digits=3, decimal_places=2)
    audience = forms.ChoiceField(choices=Audience, required=False)

    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name in self.data}


class RenameShelfForm(ChangesOnly, forms.Form):
    # `rename_shelf` checks it, and says what is wrong.
    name = forms.CharField(
        required=False,
        widget=forms.TextInput(
            {
                "required": True,
                "maxlength": MAX_SHELF_NAME,
                "dir": "auto",
                "aria-label": _("This shelf’s name"),
            }
        ),
    )


class EntryForm(ChangesOnly, forms.Form):
    """An entry together with its review."""

    status = forms.ChoiceField(
        label=_("Status"), choices=[("", _("None")), *Status.choices], required=False
    )
    rating = forms.TypedChoiceField(
        label=_("Rating"),
        choices=RATING_CHOICES,
        coerce=forms.DecimalField().to_python,
        empty_value=None,
        required=False,
    )
    finished_on = forms.DateField(
        label=_("Finished on"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )
    is_liked = forms.BooleanField(label=_("I like this book"), required=False)
    shelves = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    new_shelf = forms.CharField(label=_("New shelf"), required=False, max_length=MAX_SHELF_NAME)
    text = forms.CharField(
        label=_("Your review"),
        required=False,
        help_text=_("Put ||two bars|| around a passage to hide it as a spoiler."),
        widget=forms.Textarea(
            {"rows": 8, "dir": "auto", "maxlength": MAX_REVIEW, "autocomplete": "on"}
        ),
    )
    has_spoilers = forms.BooleanField(label=_("Hide the whole review as a spoiler"), required=False)
    audience = forms.ChoiceField(label=_("Who sees all this"), choices=Audience)

    def __init__(self, data: Any, member: Member, book: Book, entry: Entry | None) -> None:
        initial = _initial(entry) if entry else {"audience": queries.default_audience(member)}
        super().__init__(data, initial=initial)
        self.member, self.book = member, book
        shelves = member.shelves.order_by("key")
        self.fields["shelves"].choices = [(shelf.name, _label(shelf)) for shelf in shelves]  # type: ignore[attr-defined]

    @property
    def ticked_before(self) -> list[str]:
        """The shelves that were ticked when the form was first shown."""
        shown = self.data.getlist("initial-shelves") if self.is_bound else self["shelves"].initial  # type: ignore[attr-defined]
        return list(shown or [])

    @atomic_write
    def save(self) -> Entry | None:
        member, book = self.member, self.book
        changes = {name: value for name, value in self.changes.items() if self._was_sent(name)}
        lock_members(member)
        shown, is_new = self["audience"].data, not member.entries.filter(book=book).exists()
        if is_new and shown in narrower_than(queries.default_audience(member)):
            changes["audience"] = shown  # The entry that it showed may have been removed since.
        if changes.keys() & {"shelves", "new_shelf"}:
            changes["shelves"] = self._shelves(changes.pop("new_shelf", ""))
        if changes.keys() & {"text", "has_spoilers"}:
            text, has_spoilers = changes.pop("text", None), changes.pop("has_spoilers", None)
            if text == "":
                delete_review(member, book)
            elif text := self.cleaned_data["text"]:
                write_review(member, book, text, has_spoilers=has_spoilers)
        return services.mark_book(member, book, **changes)

    def _was_sent(self, name: str) -> bool:
        return name in self.data or self[name].html_initial_name in self.data

    def _shelves(self, new: str) -> set[str]:
        """The shelves that hold the book now, with the member's changed ticks applied."""
        held = self.member.shelves.filter(entries__book=self.book).values_list("name", flat=True)
        ticked, before = set(self["shelves"].data), set(self.ticked_before)
        return (set(held) - (before - ticked)) | (ticked - before) | ({new} if new else set())


def _label(shelf: Shelf) -> str:
    is_public = shelf.audience == Audience.EVERYONE
    return shelf.name if is_public else f"{shelf.name} ({shelf.get_audience_display()})"


def _initial(entry: Entry) -> dict[str, Any]:
    review, shelves = getattr(entry, "review", None), [shelf.name for shelf in entry.shelves.all()]
    return {
        **{
            name: getattr(entry, name) for name in ("status", "is_liked", "audience", "finished_on")
        },
        "rating": f"{entry.rating:.2f}" if entry.rating else "",
        "shelves": shelves,
        "text": review.text if review else "",
        "has_spoilers": bool(review and review.has_spoilers),
    }
