from shop.catalogue import admin as catalogue
from shop.checkout import admin as checkout

__all__ = ["catalogue", "checkout"]
