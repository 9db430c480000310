from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class ShopConfig(AppConfig):
    name = "shop"

    def ready(self) -> None:
        from shop.checkout.visitor import adopt_guest_cart

        user_logged_in.connect(adopt_guest_cart)
