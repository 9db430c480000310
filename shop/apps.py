from importlib import import_module

from allauth.account.signals import email_confirmed
from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out


class ShopConfig(AppConfig):
    name = "shop"

    def ready(self) -> None:
        from accounts.signals import member_confirmed
        from shop.cart.receivers import merge_guest_cart, save_cart_for_later
        from shop.orders.receivers import claim_guest_orders, confirm_own_orders

        import_module("shop.chapters.receivers")
        import_module("shop.tasks")  # Some listen for signals, in the web server too.
        import_module("shop.payments.receivers")
        import_module("shop.desk.receivers")
        user_logged_in.connect(merge_guest_cart)
        user_logged_out.connect(save_cart_for_later)
        email_confirmed.connect(claim_guest_orders)
        member_confirmed.connect(confirm_own_orders)
