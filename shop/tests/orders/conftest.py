from shop.tests.checkout.conftest import ebook  # noqa: F401
