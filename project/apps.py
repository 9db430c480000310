"""The app's configuration, and the admin's."""

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class ProjectConfig(AppConfig):
    name = "project"
    verbose_name = "Site"

    def ready(self) -> None:
        # Celery is not set up in project/__init__.py, which the sessionizer imports without a site.
        import project.celery
        import project.events  # noqa: F401


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "project.admin_site.ShopAdminSite"
