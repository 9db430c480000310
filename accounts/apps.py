from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = "Members"

    def import_models(self) -> None:
        super().import_models()
        import_module("accounts.reports.models")  # It refers to the member.

    def ready(self) -> None:
        for part in ("profiles", "roles"):
            import_module(f"accounts.reports.{part}")
        import_module("accounts.two_factor.admin")
