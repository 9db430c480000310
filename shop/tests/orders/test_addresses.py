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
