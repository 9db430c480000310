from shop.catalogue.models import Author, Book, Credit, Tag
from shop.checkout.models import Order, OrderLine

__all__ = ["Author", "Book", "Credit", "Order", "OrderLine", "Tag"]
