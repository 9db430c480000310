from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from analytics.traffic.folders import OWN_HOST, TOPOLOGY_FOLDER, log_folder
from core.db import ExactCharField


class Site(models.Model):
    """This site, or another whose logs were brought in."""

    host = ExactCharField(_("host"), max_length=253, unique=True, blank=True)

    class Meta:
        verbose_name = _("analysed site")
        verbose_name_plural = _("analysed sites")

    def __str__(self) -> str:
        return gettext("This site") if self.is_own else self.host

    @classmethod
    def own(cls) -> Self:
        return cls.objects.get_or_create(host=OWN_HOST)[0]

    @property
    def is_own(self) -> bool:
        return self.host == OWN_HOST

    @property
    def logs(self) -> Path:
        return log_folder(self.host)

    @property
    def topology(self) -> Path:
        return self.logs / TOPOLOGY_FOLDER

    @property
    def days_folder(self) -> Path:
        return _days_folder(self.pk)


class Day(models.Model):
    """The visits that began on one day in the shop's time zone.

    Its tables are never changed. A rebuild writes another folder, and the row then points there.
    """

    site = models.ForeignKey(Site, models.CASCADE, related_name="days")
    day = models.DateField(_("day"))
    version = models.CharField(max_length=32, editable=False)
    visits = models.PositiveIntegerField(_("visits"))
    hits = models.PositiveIntegerField(_("hits"))
    has_visits = models.BooleanField(default=True, help_text=_("False once only totals are left."))
    is_simulated = models.BooleanField(_("holds simulated traffic"), default=False)
    built_at = models.DateTimeField(_("built"), auto_now=True)

    class Meta:
        verbose_name = _("day of visits")
        verbose_name_plural = _("days of visits")
        constraints = [models.UniqueConstraint(fields=["site", "day"], name="one_day_per_site")]

    def __str__(self) -> str:
        return f"{self.site}: {self.day}"

    @property
    def folder(self) -> Path:
        return _days_folder(self.site_id) / f"{self.day}.{self.version}"

    def file(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"


def _days_folder(site_id: int) -> Path:
    return settings.ANALYTICS_FOLDER / "days" / str(site_id)
