import pytest
from django.test import Client

from shop.desk import roles
from shop.orders.services import record_payment


@pytest.fixture
def assistant(make_member):
    member = make_member("sam", name="Sam")
    roles.appoint_assistant(member)
    return member


@pytest.fixture
def desk(assistant):
    """The browser of a shop assistant."""
    client = Client()
    client.force_login(assistant)
    return client


@pytest.fixture
def kim(make_book):
    return make_book("kim", title="Kim", stock=50)


@pytest.fixture
def unpaid(shipping_shop, make_order, kim):
    """Two copies at 10.00, shipped for 4.00."""
    return make_order({kim: 2}, delivery="shipping", payment="bank-transfer")


@pytest.fixture
def paid(unpaid):
    record_payment(unpaid)
    return unpaid
