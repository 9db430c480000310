from importlib import import_module

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out


class ShopConfig(AppConfig):
    name = "shop"

    def ready(self) -> None:
        from shop.cart.visitor import adopt_guest_cart, save_cart_for_later

        import_module("shop.tasks")  # Some listen for signals, in the web server too.
        user_logged_in.connect(adopt_guest_cart)
        user_logged_out.connect(save_cart_for_later)
