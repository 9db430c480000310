from decimal import Decimal as D

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.tests.browser_forms import form_in
from shop.storefront.places import Place
from shop.tax.models import TaxRate
from shop.tax.queries import rate_at

IMPORT = "/admin/shop/taxrate/import/"
HEADER = (
    "Country code,State code,Postcode / ZIP,City,Rate %,Tax name,Priority,Compound,Shipping,"
    "Tax class\n"
)


@pytest.fixture
def preview(staff_client):
    def post(rows, encoding="utf-8", **classes):
        file = SimpleUploadedFile("tax_rates.csv", (HEADER + rows).encode(encoding))
        return staff_client.post(IMPORT, {"file": file, **classes})

    return post


@pytest.fixture
def load(staff_client, preview):
    def confirm(*args, **changes):
        shown = preview(*args, **changes)
        form = form_in(shown) | {"confirm": shown.context["shown"]}
        assert staff_client.post(IMPORT, form).status_code == 302

    return confirm


def percents(*place):
    rate = rate_at(Place.of(*place))
    return [f"{rate.effective(name).normalize():f}" for name in TaxRate.PERCENTS]


def test_priorities_add_up_as_they_do_in_woocommerce(load):
    load(
        "CA,*,*,*,5.0000,GST,1,0,1,\nCA,BC,,,7.0000,PST,2,0,0,\nCA,ON,,,13.0000,HST,1,0,1,\n"
        "CA,QC,,,9.5000,QST,2,1,1,\nUS,NM,,,4.8750,State,1,0,1,\n"
        "US,,87501;87505,SANTA FE,3.3125,City,2,0,1,\nUS,NM,871*,,2.75,County,2,0,1,\n"
    )
    assert percents("CA", "Alberta", "T5J 0N3") == ["5"] * 4
    assert percents("CA", "BC", "V8X 3X4") == ["12", "12", "12", "5"]
    assert percents("CA", "ON", "M5V 2T6")[0] == "13"
    assert percents("CA", "QC", "H3Z 2Y7")[0] == "14.975"
    assert percents("US", "NM", "87505")[0] == "8.1875"
    assert percents("US", "NM", "87102")[0] == "7.625"


def test_a_second_file_can_set_the_rate_on_books_alone(load):
    load("DE,,,,19,MwSt,1,0,1,\n")
    load("DE,,,,7,MwSt,1,0,1,reduced-rate\n", "utf-16", other_percent="", shipping_percent="")
    assert percents("DE") == ["7", "7", "19", "19"]


def test_the_preview_shows_old_and_new_and_changes_nothing(preview, load, staff_client):
    TaxRate.objects.create(country="DE", percent=7)
    shown = preview('DE,,,,"19,0",MwSt,1,0,1,\n')
    assert "<s>7%</s> 19%" in shown.text
    # Other classes were chosen after the preview, so it is shown again.
    other = form_in(shown) | {"confirm": shown.context["shown"], "ebook_percent": ""}
    assert staff_client.post(IMPORT, other).status_code == 200
    assert TaxRate.objects.get().percent == D(7)
    load("DE,,,,19,MwSt,1,0,1,\n")
    assert "0 rates to add or change" in preview("DE,,,,19,MwSt,1,0,1,\n").text


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("XX,,,,5,,1,0,1,", "no country’s two-letter code"),
        ("US,ZZ,,,5,,1,0,1,", "has no region"),
        ("US,MA,2108,,5,,1,0,1,", "is no postcode"),
        ("US,NY,,NEW YORK,5,,1,0,1,", "cannot go by city"),
        ("FR,,,,NaN,,1,0,1,", "is no rate"),
        ("FR,,,,five,,1,0,1,", "is no rate"),
        ("DE,,,,5,,1,0,1,", "Line 2 gives this place another rate"),
    ],
)
def test_a_bad_row_refuses_the_file(preview, row, problem):
    (error,) = preview(f"DE,,,,7,,1,0,1,\n{row}\n").context["form"].errors["file"]
    assert error.startswith("Line 3: ") and problem in error


@pytest.mark.parametrize(
    "rows",
    ["US,NY,100*,,4.5,,2,0,1,\nUS,NY,10001...10299,,0.375,,3,0,1,\n", "US,,1*,,1,,2,0,1,\n"],
)
def test_areas_that_add_up_in_only_a_part_are_refused(preview, rows):
    assert "in only a part of each" in preview(f"US,NY,,,4,,1,0,1,\n{rows}").text
