from importlib import import_module

from django.apps import AppConfig


class SocialConfig(AppConfig):
    name = "social"

    def ready(self) -> None:
        import_module("social.shelves.finishing")  # It listens to the reader.
        import_module("social.reviews.liking")  # It and `graph` hear of confirmed members.
        import_module("social.reviews.reporting")  # It registers what can be reported.
