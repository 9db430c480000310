"""The forms of the desk's pages."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.errors import Invalid
from core.forms import ChangesOnly, LinesField
from shop.desk import sales
from shop.orders.models import Order, OrderLine, Payment, Refund
from shop.orders.refunds import RefundCalculator, issue_unless_duplicate
from shop.storefront.money import currency_choices, smallest_amount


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


class TrackingCorrectionForm(ChangesOnly, TrackingForm):
    pass


class CancelForm(DeskForm):
    reason = forms.CharField(label=_("Reason"), max_length=300, help_text=_("The buyer sees it."))


class CancelManyForm(DeskForm):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=300,
        required=False,
        help_text=_("Optional. The buyers see it."),
    )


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


class RefundForm(DeskForm):
    """It is sent twice: first to see the amount, and then with a key to confirm it."""

    amount = forms.DecimalField(label=_("Amount"), required=False, max_digits=20)
    restock = forms.BooleanField(
        label=_("Put the copies back in stock"), required=False, initial=True
    )
    reason = forms.CharField(
        label=_("Reason"), max_length=300, required=False, help_text=_("The buyer sees it.")
    )
    is_paid_back = forms.BooleanField(label=_("Already paid back"), required=False)
    key = forms.CharField(max_length=64, required=False, widget=forms.HiddenInput)
    # What is refunded: the amount that was typed, or else what the copies are worth.
    agreed = forms.DecimalField(required=False, max_digits=20, widget=forms.HiddenInput)
    # The id of a refund made just before, to say that this one is not that one again.
    besides = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, order: Order, data: Any = None) -> None:
        super().__init__(data)
        self.order, self.lines = order, list(order.lines.all())
        self.fields["amount"].widget.attrs.update(step=smallest_amount(order.currency), min=0)
        if order.payment == Payment.STRIPE:
            del self.fields["is_paid_back"]
        for line in self.lines:
            self.fields[_copies_field(line)] = forms.IntegerField(
                label=line.label,
                min_value=0,
                initial=0,
                required=False,
                widget=forms.NumberInput({"max": line.kept_quantity}),
            )

    def copy_fields(self) -> list[tuple[OrderLine, forms.BoundField]]:
        return [(line, self[_copies_field(line)]) for line in self.lines if line.kept_quantity]

    def chosen(self) -> list[tuple[OrderLine, int]]:
        counts = [(line, self.cleaned_data.get(_copies_field(line))) for line in self.lines]
        return [(line, count) for line, count in counts if count]

    def quantities(self) -> dict[int, int]:
        return {line.pk: count for line, count in self.chosen()}

    def calculator(self) -> RefundCalculator:
        return RefundCalculator(self.order, self.lines, self.quantities())

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors or self.is_confirmed:
            return  # `issue_refund` recognises a second click by its key, and checks the rest.
        if "everything" in self.data:
            data.update(
                {_copies_field(line): line.kept_quantity for line in self.lines}, amount=None
            )
        elif data["amount"] is None and not self.chosen():
            raise forms.ValidationError(_("Choose copies, or give an amount."))
        for line, count in self.chosen():
            if not line.kept_quantity:  # It has no field to show an error on.
                self.add_error(None, _("“%(title)s” is already refunded.") % {"title": line.label})
            elif count > line.kept_quantity:
                text = _("The buyer has %(count)s.") % {"count": line.kept_quantity}
                self.add_error(_copies_field(line), text)
        sums = self.calculator()
        data["agreed"] = sums.value() if data["amount"] is None else data["amount"]
        try:
            sums.check(data["agreed"])
        except Invalid as problem:
            self.add_error("amount", str(problem))

    @property
    def is_confirmed(self) -> bool:
        return bool(self.cleaned_data["key"]) and self.cleaned_data["agreed"] is not None

    def save(self, *, by: Member) -> Refund | None:
        """Returns None if staff must first confirm that this is not a recent refund again."""
        data = self.cleaned_data
        return issue_unless_duplicate(
            self.order,
            key=data["key"],
            amount=data["agreed"],
            besides=data["besides"],
            quantities=self.quantities(),
            restock=data["restock"],
            reason=data["reason"],
            is_paid_back=data.get("is_paid_back", False),
            by=by,
        )

    def answers(self) -> dict[str, str]:
        """For the hidden fields of the page that asks to confirm."""
        given = {**self.cleaned_data, "besides": None}.items()
        return {name: str(value) for name, value in given if value or name == "agreed"}


def _copies_field(line: OrderLine) -> str:
    return f"copies-{line.pk}"


class ExchangeRateForm(forms.Form):
    old = forms.CharField(max_length=3, widget=forms.HiddenInput)
    new = forms.ChoiceField(choices=currency_choices, widget=forms.HiddenInput)
    rate = forms.DecimalField(min_value=Decimal("1e-8"), max_digits=16, decimal_places=8)

    def __init__(self, data: Any, *, old: str, new: str) -> None:
        super().__init__(data, initial={"old": old, "new": new})
        self.fields["rate"].label = _("1 %(old)s in %(new)s") % {"old": old, "new": new}
        self.fields["rate"].help_text = _("Give 1 if your prices were meant in %s all along.") % new
