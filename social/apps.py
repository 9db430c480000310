"""Connects the social features' signal receivers."""

from importlib import import_module

from django.apps import AppConfig


class SocialConfig(AppConfig):
    name = "social"

    def ready(self) -> None:
        import_module("social.graph.receivers")
        import_module("social.shelves.receivers")
        import_module("social.reviews.receivers")
        import_module("social.reviews.complaints")
