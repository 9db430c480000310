from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = "Members"

    def import_models(self) -> None:
        super().import_models()
        # It imports the member, so `accounts.models` cannot import it.
        import_module("accounts.moderation.models")
