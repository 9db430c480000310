from importlib import import_module

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class ShopConfig(AppConfig):
    name = "shop"

    def ready(self) -> None:
        user_logged_in.connect(import_module("shop.checkout.visitor").adopt_guest_cart)
