from decimal import Decimal

import pytest

from core.tests.browser_forms import open_form
from shop.shipping.models import ShippingRate
from shop.tax.models import TaxRate


@pytest.mark.parametrize(
    ("model", "values", "field", "other"),
    [
        (ShippingRate, {"first_book": 4}, "first_book", "each_further_book"),
        (TaxRate, {"percent": 7}, "percent", "ebook_percent"),
    ],
)
def test_an_older_rate_form_writes_only_its_change(staff_client, model, values, field, other):
    rate = model.objects.create(country="DE", **values)
    path = f"/admin/shop/{model._meta.model_name}/{rate.pk}/change/"
    form = open_form(staff_client, path)
    model.objects.update(**{field: 9})
    staff_client.post(path, form | {other: "2"})
    assert model.objects.values_list(field, other).get() == (Decimal(9), Decimal(2))
