from importlib import import_module

from django.apps import AppConfig


class MessengerConfig(AppConfig):
    name = "messenger"

    def import_models(self) -> None:
        super().import_models()
        for part in (
            "clubs",
            "notices",
            "safety",
            "serials",
        ):  # Their models refer to those at the top.
            import_module(f"messenger.{part}.models")

    def ready(self) -> None:
        for part in ("live", "notices"):
            import_module(f"messenger.{part}.listeners")
