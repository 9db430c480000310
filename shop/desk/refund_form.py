from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.errors import Invalid
from shop.desk.forms import DeskForm
from shop.orders import refund_sums
from shop.orders.models import Order, OrderLine, Payment
from shop.storefront.money import smallest_amount


class RefundForm(DeskForm):
    """Filled in, shown back with its amount and a key, and then confirmed."""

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
            self.fields[_name(line)] = forms.IntegerField(
                label=line.label,
                min_value=0,
                initial=0,
                required=False,
                widget=forms.NumberInput({"max": line.kept_quantity}),
            )

    def copy_fields(self) -> list[tuple[OrderLine, forms.BoundField]]:
        return [(line, self[_name(line)]) for line in self.lines if line.kept_quantity]

    def chosen(self) -> list[tuple[OrderLine, int]]:
        counts = [(line, self.cleaned_data.get(_name(line))) for line in self.lines]
        return [(line, count) for line, count in counts if count]

    def quantities(self) -> dict[int, int]:
        return {line.pk: count for line, count in self.chosen()}

    def clean(self) -> None:
        data, order = self.cleaned_data, self.order
        if self.errors or self.is_confirmed:
            return  # `refunds.issue` knows a second click by its key, and checks any other.
        if "everything" in self.data:
            data.update({_name(line): line.kept_quantity for line in self.lines}, amount=None)
        elif data["amount"] is None and not self.chosen():
            raise forms.ValidationError(_("Choose copies, or give an amount."))
        for line, count in self.chosen():
            if not line.kept_quantity:  # It has no field to show an error on.
                self.add_error(None, _("“%(title)s” is already refunded.") % {"title": line.label})
            elif count > line.kept_quantity:
                text = _("The buyer has %(count)s.") % {"count": line.kept_quantity}
                self.add_error(_name(line), text)
        typed, named = data["amount"], self.quantities()
        data["agreed"] = refund_sums.worth(order, self.lines, named) if typed is None else typed
        try:
            refund_sums.check(data["agreed"], order, self.lines, named)
        except Invalid as problem:
            self.add_error("amount", str(problem))

    @property
    def is_confirmed(self) -> bool:
        return bool(self.cleaned_data["key"]) and self.cleaned_data["agreed"] is not None

    def ends_order(self) -> bool:
        agreed = self.cleaned_data["agreed"]
        return refund_sums.ends_order(agreed, self.order, self.lines, self.quantities())

    def answers(self) -> dict[str, str]:
        """For the hidden fields of the page that asks to confirm."""
        given = {**self.cleaned_data, "besides": None}.items()
        return {name: str(value) for name, value in given if value or name == "agreed"}


def _name(line: OrderLine) -> str:
    return f"copies-{line.pk}"
