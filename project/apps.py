from importlib import import_module

from allauth.account.signals import user_signed_up
from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "project"
    verbose_name = "Site"

    def ready(self) -> None:
        # Not in project/__init__.py, which `bookhall sessionize` imports without a site.
        import_module("project.celery")
        user_signed_up.connect(import_module("project.demo.fill").welcome)
