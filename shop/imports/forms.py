"""The forms that upload a catalogue file and act on its preview."""

from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from core.tables.cells import MAX_BYTES
from shop.imports.columns import field_label
from shop.imports.models import BookImport, StockMode

ENCODINGS = [
    ("", _("Detect it")),
    ("utf-8", "UTF-8"),
    ("cp1252", _("Western European (Windows)")),
    ("mac-roman", _("Western European (Mac)")),
    ("cp1250", _("Central European")),
    ("cp1257", _("Baltic")),
    ("cp1251", _("Cyrillic")),
    ("cp1253", _("Greek")),
    ("cp1254", _("Turkish")),
    ("cp1255", _("Hebrew")),
    ("cp1256", _("Arabic")),
    ("gb18030", _("Simplified Chinese")),
    ("cp950", _("Traditional Chinese")),
    ("cp932", _("Japanese")),
    ("cp949", _("Korean")),
]
OPTIONS = {"sheet", "encoding", "stock_mode"}


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("CSV, TSV, a workbook (xlsx, xls or ods) or ONIX, of up to %(limit)d MB.")
        % {"limit": MAX_BYTES // 2**20},
    )

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_BYTES:
            raise forms.ValidationError(_("This file is too large. Split it into parts."))
        return self.cleaned_data["file"]


class PreviewForm(forms.Form):
    """Sent by each button of a preview. `lease` tells which preview was shown."""

    lease = forms.IntegerField(widget=forms.HiddenInput)
    sheet = forms.ChoiceField(label=_("Sheet"), required=False)
    encoding = forms.ChoiceField(label=_("Encoding"), choices=ENCODINGS, required=False)
    stock_mode = forms.ChoiceField(
        label=_("Its quantities are"), choices=StockMode, required=False, widget=forms.RadioSelect
    )
    fetches_covers = forms.BooleanField(required=False)

    def __init__(self, job: BookImport, data: Any = None) -> None:
        shown = {"lease": job.lease, "sheet": job.preview.get("sheet"), "encoding": job.encoding}
        super().__init__(data, initial=shown | {"stock_mode": job.stock_mode})
        self.job, fields = job, cast(Any, self.fields)
        fields["sheet"].choices = [(name, name) for name in job.preview.get("sheets", [])]
        if job.preview.get("question") == "stock":
            fields["stock_mode"].choices = StockMode.choices[1:]
        offered = [(name, field_label(name)) for name in job.preview.get("choices", [])]
        samples = job.preview.get("samples", {})
        for at, (heading, field) in enumerate(job.preview.get("columns", [])):
            fields[f"column-{at}"] = forms.ChoiceField(
                label=heading,
                help_text=samples.get(heading, ""),
                choices=[("", _("Not used")), *offered],
                initial=field,
                required=False,
            )

    def clean(self) -> None:
        chosen = self._changed_columns()
        for column, field in chosen.items():
            if field and list(chosen.values()).count(field) > 1:
                self.add_error(column, _("Two columns cannot feed one field."))
        is_asked = self.job.preview.get("question") == "stock"
        if is_asked and not self.cleaned_data.get("stock_mode"):
            self.add_error("stock_mode", _("Choose one of these."))

    def _changed_columns(self) -> dict[str, str]:
        sent = (f.name for f in self.columns() if f.name in self.data)
        return {name: self.data[name] for name in sent if name in self.changed_data}

    def columns(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("column-")]

    def new_options(self) -> dict[str, Any]:
        """The job's fields that the owner has changed on the form."""
        changed = {name: self.cleaned_data[name] for name in self.changed_data if name in self.data}
        options = {name: changed[name] for name in changed.keys() & OPTIONS}
        if columns := [[self[name].label, to] for name, to in self._changed_columns().items()]:
            options["columns"] = [*(self.job.columns or []), *columns]
        return options
