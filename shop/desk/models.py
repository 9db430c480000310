"""A sales export that is too large to write within a request."""

import secrets
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.jobs import Job, JobStatus
from shop.desk import sales

EXPORT_LIFETIME = timedelta(days=1)


def new_folder_name() -> str:
    """Not the id, which a restored database may use again."""
    return secrets.token_hex(16)


class SalesExport(Job):
    """Its progress is in sales, refunds and chargebacks.

    The file names buyers, so it is deleted after a day, and kept where backups do not look.
    """

    runner = "shop.desk.services.write_export"

    first = models.DateField()
    last = models.DateField()
    by = models.CharField(max_length=10)  # A key of `sales.LAYOUTS`.
    format = models.CharField(max_length=4)
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    requested_at = models.DateTimeField(default=timezone.now)
    folder_name = models.CharField(max_length=32, default=new_folder_name)

    class Meta:
        default_permissions = ()  # It takes the permission to view sales.

    def __str__(self) -> str:
        return sales.file_name(self.days, self.by, self.format)

    def get_absolute_url(self) -> str:
        return reverse("admin:shop_order_sales_export", args=[self.pk])

    @property
    def days(self) -> sales.DateRange:
        return sales.DateRange(self.first, self.last)

    @property
    def folder(self) -> Path:
        """It also holds the worker's temporary files, so that a crash leaves none elsewhere."""
        return Path(settings.EXPORTS_FOLDER, self.folder_name)

    @property
    def file(self) -> Path:
        return self.folder / "sales"

    @property
    def is_ready(self) -> bool:
        """A restored backup has the row, but not the file."""
        return self.status == JobStatus.DONE and self.file.exists()

    @property
    def expires_at(self) -> datetime:
        return self.requested_at + EXPORT_LIFETIME

    @property
    def progress_text(self) -> StrOrPromise:
        if not self.progress:
            return super().progress_text
        counts = {"done": intcomma(self.progress), "total": intcomma(self.total)}
        return _("%(done)s of %(total)s sales and refunds") % counts

    @classmethod
    def unexpired(cls) -> models.QuerySet["SalesExport"]:
        return cls.objects.filter(requested_at__gte=timezone.now() - EXPORT_LIFETIME)

    @classmethod
    def clean_up(cls) -> None:
        cls.objects.filter(requested_at__lt=timezone.now() - EXPORT_LIFETIME).delete()
        # The folders are listed first, so that a new one is never seen before its row.
        folders = list(settings.EXPORTS_FOLDER.glob("*"))
        in_use = cls.objects.filter(status__in=[JobStatus.WORKING, JobStatus.DONE])
        for folder in set(folders) - {export.folder for export in in_use}:
            shutil.rmtree(folder, ignore_errors=True)
