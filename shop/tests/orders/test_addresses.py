import re

import pytest

from shop.orders.addresses import Address
from shop.storefront.countries import country_choices

PARIS = Address("1 rue de Rivoli", "Paris", "", "75001", "FR")


def test_an_address_is_written_as_its_country_writes_it():
    assert PARIS.lines("Ann") == ["Ann", "1 rue de Rivoli", "75001 Paris", "France"]
    seoul = Address("세종대로 110", "중구", "서울특별시", "04524", "KR")
    assert seoul.lines("김")[:3] == ["서울특별시 중구", "세종대로 110", "김"]


def test_no_country_loses_a_part_of_an_address():
    for code, _name in country_choices():
        address = Address("100% St", "Town", "Shire", "P0ST", code)
        written_out = " ".join(address.lines("Ann"))
        assert all(part in written_out for part in ("Ann", "100% St", "Town", "Shire", "P0ST")), (
            code
        )
        assert address.problems().keys() <= {"postcode"}


@pytest.mark.parametrize(
    ("country", "typed", "on_the_label"),
    [
        *(("LT", "LT-10309", "LT-10309"), ("LU", "L-1234", "L-1234"), ("LV", "1050", "LV-1050")),
        *(("SE", "SE-114 55", "SE-11455"), ("AT", "A-1010", "1010"), ("DE", "D-10115", "10115")),
        *(("JP", "１５０－０００１", "150-0001"), ("JP", "〒150-0001", "150-0001")),
        *(("PL", "00950", "00-950"), ("PT", "1000 001", "1000-001"), ("IN", "110 001", "110001")),
        *(("BR", "01.310-100", "01310-100"), ("CA", "K1A-0B1", "K1A 0B1")),
        *(
            ("US", "973011234", "97301-1234"),
            ("GB", "sw1a1aa", "SW1A 1AA"),
            ("GB", "m11ae", "M1 1AE"),
        ),
        ("NL", "1234ab", "1234 AB"),
    ],
)
def test_a_postcode_is_taken_as_people_write_it(country, typed, on_the_label):
    address = Address.from_input(
        street="1 Way", city="Town", region="Shire", postcode=typed, country=country
    )
    assert address.problems() == {}
    assert re.search(rf"(^| ){on_the_label}( |$)", "\n".join(address.lines("Ann")), re.MULTILINE)


@pytest.mark.parametrize(
    ("country", "typed"),
    [("FR", "D-10115"), ("US", "9730"), ("DE", "10 1155"), ("GB", "SW1A 1AA x")],
)
def test_a_wrong_postcode_is_still_refused(country, typed):
    address = Address.from_input(
        street="1 Way", city="Town", region="Shire", postcode=typed, country=country
    )
    assert address.problems().keys() == {"postcode"}
