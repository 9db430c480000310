"""Forms that write only what their user changed, and cleaning typed text."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import encodable, tidy


class ChangesOnly(forms.BaseForm):
    """For a form that edits something stored, and may have been open while that changed.

    Each `{{ field }}` carries the value that it showed. A field that comes back the same is
    cleaned to the value stored now, so give the form its `initial` or `instance` on POST too.
    Serve the page with `never_cache`, or Back would show it with the values from before a save.
    """

    def __getitem__(self, name: str) -> forms.BoundField:
        bound = super().__getitem__(name)
        # Set here, since subclasses add fields after `__init__`.
        bound.field.show_hidden_initial = self._remembers(bound)
        is_text = isinstance(bound.field.widget, forms.TextInput | forms.Textarea)
        if bound.field.show_hidden_initial and not is_text:
            # After Back, a browser would put its old choices over the fresh ones. What was typed
            # is worth getting back, and is only restored where the user did change it.
            bound.field.widget.attrs.setdefault("autocomplete", "off")
        return bound

    def _remembers(self, bound: forms.BoundField) -> bool:
        if bound.field.disabled or isinstance(bound.field, forms.FileField):
            return False
        if not self.is_bound:
            return True
        # A program may post the values alone. They are then compared with what is stored.
        hidden = bound.field.hidden_widget()
        is_list = isinstance(hidden, forms.MultipleHiddenInput)
        if is_list and any(key.startswith("initial-") for key in self.data):
            # An empty list leaves no input, and after an error Django would show the posted one.
            data: Any = self.data.copy()  # type: ignore[attr-defined]
            data.setlistdefault(bound.html_initial_name)
            self.data = data
        return not hidden.value_omitted_from_data(self.data, self.files, bound.html_initial_name)

    def full_clean(self) -> None:
        changed = self.changed_data if self.is_bound else self.fields
        untouched = [b.field for b in self if b.field.show_hidden_initial and b.name not in changed]
        for field in untouched:
            field.disabled = True  # Django cleans a disabled field's initial value.
        try:
            super().full_clean()
        finally:
            for field in untouched:
                field.disabled = False

    @property
    def changes(self) -> dict[str, Any]:
        """The cleaned values of the fields that were changed."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


def name_within(limit: int, typed: str) -> str:
    """The name as it is stored, which may be empty. Raises `Invalid` if it is too long."""
    name = tidy(encodable(typed))
    if len(name) > limit:
        raise Invalid(_("A name holds at most %(limit)d characters.") % {"limit": limit})
    return name


class LinesField(forms.CharField):
    """A browser counts a line break as one character towards `max_length`, and sends two."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and str(value).replace("\r\n", "\n"))
