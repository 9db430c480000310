"""What the counter's screen sends."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from shop.catalogue.models import Edition
from shop.counter.queries import printed
from shop.desk.forms import DeskForm

ACTIONS = [
    *("scan", "add", "set", "remove", "found", "extra"),
    *("cash", "card", "finish", "rest", "discard", "no-code"),
]


class CounterForm(forms.Form):
    """Every button sends these fields, and its action uses some of them."""

    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])
    code = forms.CharField(label=_("Scan or search"), max_length=200, required=False)
    edition = forms.ModelChoiceField(
        printed(Edition.objects.all()), label=_("Edition"), required=False
    )
    quantity = forms.IntegerField(label=_("Copies"), min_value=0, required=False)
    total = forms.DecimalField(max_digits=20, decimal_places=2, required=False)
    cash_given = forms.DecimalField(
        label=_("Cash given"), min_value=0, max_digits=20, decimal_places=2, required=False
    )
    note = forms.CharField(label=_("Note"), max_length=200, required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if many := re.fullmatch(r"([0-9]{1,4}) ?\*(.+)", data.get("code", "")):  # 12*978…
            data.update(quantity=int(many[1]), code=many[2].strip())
        return data


class DayForm(DeskForm):
    day = forms.DateField(label=_("Day"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
