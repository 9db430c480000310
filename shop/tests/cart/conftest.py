from shop.tests.checkout.conftest import books  # noqa: F401
