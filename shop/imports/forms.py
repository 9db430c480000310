"""The forms that upload a catalogue file and act on its preview."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.tables.cells import MAX_BYTES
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


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("CSV, TSV or a workbook (xlsx, xls or ods), of up to %(limit)d MB.")
        % {"limit": MAX_BYTES // 2**20},
    )

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_BYTES:
            raise forms.ValidationError(_("This file is too large. Split it into parts."))
        return self.cleaned_data["file"]


class PreviewForm(forms.Form):
    """Sent by each button under a preview. `lease` tells which preview was shown."""

    lease = forms.IntegerField(widget=forms.HiddenInput)
    sheet = forms.ChoiceField(label=_("Sheet"), required=False)
    encoding = forms.ChoiceField(label=_("Encoding"), choices=ENCODINGS, required=False)
    stock_mode = forms.ChoiceField(label=_("Its quantities are"), choices=StockMode, required=False)

    def __init__(self, job: BookImport, data: Any = None) -> None:
        shown = {"lease": job.lease, "sheet": job.preview.get("sheet"), "encoding": job.encoding}
        super().__init__(data, initial=shown | {"stock_mode": job.stock_mode})
        sheets: Any = self.fields["sheet"]
        sheets.choices = [(name, name) for name in job.preview.get("sheets", [])]
