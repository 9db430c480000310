"""The admin's forms for a chapter and for a book's options."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.forms import ChangesOnly
from core.text import tidy
from shop.chapters.models import Chapter, Manuscript, State
from shop.storefront.forms import PictureField

MAX_YEARS_AHEAD = 10


class OptionsForm(ChangesOnly, forms.ModelForm[Manuscript]):
    class Meta:
        model = Manuscript
        fields = ["free_chapters", "is_serial", "is_right_to_left", "allows_comments"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class MoveForm(forms.Form):
    position = forms.IntegerField()


class ChapterForm(ChangesOnly, forms.Form):
    version = forms.CharField(required=False, widget=forms.HiddenInput)
    title = forms.CharField(
        label=_("Title"), max_length=300, widget=forms.TextInput({"dir": "auto"})
    )
    # There is no `max_length`, because a browser would silently cut pasted text to it.
    markdown = forms.CharField(
        label=_("Text"), required=False, strip=False, widget=forms.Textarea({"dir": "auto"})
    )
    state = forms.ChoiceField(
        label=_("Publishing"),
        widget=forms.RadioSelect,
        choices=[
            (State.DRAFT, _("Keep as a draft")),
            (State.PUBLISHED, _("Publish now")),
            (State.SCHEDULED, _("Publish at a set time")),
        ],
    )
    time = forms.DateTimeField(
        required=False, widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    )
    picture = PictureField(_("Add a picture"))

    def __init__(self, chapter: Chapter, data: Any = None, files: Any = None) -> None:
        initial = {name: getattr(chapter, name) for name in ("title", "markdown", "state")}
        initial["version"] = chapter.version
        if chapter.state == State.SCHEDULED:
            initial["time"] = chapter.publish_at
        super().__init__(data, files, initial=initial, label_suffix="")
        self.chapter = chapter
        self.fields["time"].label = _("Time (%s)") % timezone.get_current_timezone_name()
        if chapter.is_published:
            state: Any = self.fields["state"]
            state.choices = [
                (State.DRAFT, _("Withdraw to a draft")),
                (State.PUBLISHED, _("Keep published")),
                (State.SCHEDULED, _("Withdraw until a set time")),
            ]
        if chapter.is_imported:
            del self.fields["markdown"], self.fields["picture"]

    def _remembers(self, bound: forms.BoundField) -> bool:
        """Leaves out the version, which must come back as shown, and a new chapter's fields."""
        return bool(self.chapter.pk) and bound.name != "version" and super()._remembers(bound)

    def clean_title(self) -> str:
        if title := tidy(self.cleaned_data["title"]):
            return title
        raise forms.ValidationError(self.fields["title"].error_messages["required"])

    def clean_markdown(self) -> str:
        text: str = self.cleaned_data["markdown"]
        return text.replace("\r\n", "\n").rstrip()

    def clean(self) -> None:
        if {"state", "time"} <= self.cleaned_data.keys():
            try:
                self.cleaned_data["publish_at"] = self._publish_at()
            except forms.ValidationError as error:
                self.add_error("time", error)

    def _publish_at(self) -> datetime | None:
        """Refuses anything ambiguous, since notices of an early publication cannot be recalled."""
        state, saved, now = self.cleaned_data["state"], self.chapter.publish_at, timezone.now()
        time: datetime | None = self.cleaned_data["time"]
        is_unchanged = saved is not None and time == saved.replace(second=0, microsecond=0)
        if state == State.DRAFT:
            return None
        if state == State.PUBLISHED:
            if time and not is_unchanged:
                raise forms.ValidationError(_("Choose the set time above, or empty this field."))
            return saved if self.chapter.is_published else now
        if is_unchanged:
            return saved
        if time is None:
            raise forms.ValidationError(_("Give the date and the time."))
        if time <= now:
            raise forms.ValidationError(_("That time has passed."))
        if time > now + timedelta(days=366 * MAX_YEARS_AHEAD):
            raise forms.ValidationError(_("That is more than %d years ahead.") % MAX_YEARS_AHEAD)
        return time

    def set_values(self, **values: str) -> None:
        """Changes what a bound form shows when it is rendered again."""
        typed: Any = self.data
        self.data = typed = typed.copy()
        for name, value in values.items():
            typed[name] = self.cleaned_data[name] = value
