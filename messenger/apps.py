from importlib import import_module

from django.apps import AppConfig


class MessengerConfig(AppConfig):
    name = "messenger"

    def import_models(self) -> None:
        super().import_models()
        # Their models refer to those at the top.
        for part in ("clubs", "notices", "safety", "serials"):
            import_module(f"messenger.{part}.models")

    def ready(self) -> None:
        for part in ("live", "notices", "safety", "serials"):
            import_module(f"messenger.{part}.listeners")
        for part in ("clubs", "safety"):  # They register what can be reported.
            import_module(f"messenger.{part}.reporting")
