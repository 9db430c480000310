from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import LinesField
from shop.desk import sales


class DeskForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""


class ReferenceForm(DeskForm):
    reference = forms.CharField(
        label=_("Reference"),
        max_length=255,
        required=False,
        help_text=_("Optional: from the bank statement or the till."),
    )


class TrackingForm(DeskForm):
    carrier = forms.CharField(label=_("Carrier"), max_length=80, required=False)
    tracking_number = forms.CharField(label=_("Tracking number"), max_length=100, required=False)
    tracking_url = forms.CharField(
        label=_("Tracking link"), max_length=500, required=False, widget=forms.URLInput
    )


class CancelForm(DeskForm):
    reason = forms.CharField(label=_("Reason"), max_length=300, help_text=_("The buyer sees it."))


class NoteForm(DeskForm):
    text = LinesField(
        label=_("Note for the staff"), max_length=2000, widget=forms.Textarea({"rows": 2})
    )


def _day(label: Any) -> forms.DateField:
    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


class SalesForm(DeskForm):
    first = _day(_("First day"))
    last = _day(_("Last day"))
    by = forms.ChoiceField(
        label=_("One row for each"),
        choices=[(name, layout.label) for name, layout in sales.LAYOUTS.items()],
    )
    format = forms.ChoiceField(label=_("Format"), choices=[("xlsx", "Excel"), ("csv", "CSV")])
