from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from analytics.imports.models import MAX_HOST_LENGTH
from analytics.logs.files import checked_host
from analytics.logs.privacy import checked_parameter
from analytics.sessionizer import validators

Checked = TypeVar("Checked")

MAX_UPLOADED_FILES = 90  # Django refuses a form with over 100, and cannot say why.
MAX_EXCLUDED = 100
_PARQUET_MAGIC, _GZIP_MAGIC = b"PAR1", b"\x1f\x8b"


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile[bytes]]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    logs = MultipleFileField(
        label=_("Log files"),
        allow_empty_file=True,  # A quiet day's log.
        help_text=_(
            "Apache, nginx, Caddy, Traefik, IIS or CloudFront; plain, gzip, bzip2 or xz. "
            "Up to 90 files and 256 MB at once."
        ),
    )
    site = forms.CharField(
        label=_("Site"),
        required=False,
        max_length=MAX_HOST_LENGTH,
        help_text=_("Such as blog.example. Leave it empty to have it found in the logs."),
    )
    log_format = forms.CharField(
        label=_("Log format"),
        required=False,
        max_length=4000,
        widget=forms.Textarea(attrs={"rows": 2, "spellcheck": "false"}),
        help_text=_("The server’s LogFormat or log_format line, if it is not a usual one."),
    )
    trusted_proxies = forms.CharField(
        label=_("Trusted proxies"),
        required=False,
        max_length=4000,
        help_text=_("Addresses or networks whose X-Forwarded-For is believed, such as 10.0.0.0/8."),
    )
    keep_query = forms.CharField(
        label=_("Query parameters to keep"),
        required=False,
        max_length=4000,
        help_text=_(
            "Those that tell pages apart, such as p in /?p=12. Others are dropped. "
            "Leave it empty to keep the same as last time."
        ),
    )
    exclude = forms.CharField(
        label=_("Paths to leave out"),
        required=False,
        max_length=4000,
        help_text=_("How they begin, with spaces between, such as /wp-admin/ /feed/."),
    )
    pages = forms.FileField(
        label=_("Topology: pages"),
        required=False,
        help_text=_("The pages table that <code>bookhall crawl</code> writes, CSV or Parquet."),
    )
    links = forms.FileField(
        label=_("Topology: links"), required=False, help_text=_("Its links table.")
    )

    def clean_logs(self) -> list[UploadedFile[bytes]]:
        logs: list[UploadedFile[bytes]] = self.cleaned_data["logs"]
        if len(logs) > MAX_UPLOADED_FILES:
            most = {"most": MAX_UPLOADED_FILES}
            raise forms.ValidationError(_("Choose at most %(most)d files at once."), params=most)
        return logs

    def clean_site(self) -> str:
        return _checked(checked_host, site) if (site := self.cleaned_data["site"]) else ""

    def clean_trusted_proxies(self) -> list[str]:
        listed = self.cleaned_data["trusted_proxies"].replace(",", " ").split()
        return [network for part in listed for network in _checked(validators.networks, part)]

    def clean_keep_query(self) -> list[str]:
        listed = self.cleaned_data["keep_query"].replace(",", " ").split()
        return [_checked(checked_parameter, name) for name in listed]

    def clean_exclude(self) -> list[str]:
        listed = self.cleaned_data["exclude"].split()
        if len(listed) > MAX_EXCLUDED:
            most = {"most": MAX_EXCLUDED}
            raise forms.ValidationError(_("List at most %(most)d paths."), params=most)
        return [_checked(validators.page, prefix.removesuffix(",")) for prefix in listed]

    def clean(self) -> None:
        tables = {name: self.cleaned_data.get(name) for name in ("pages", "links")}
        self.topology: dict[str, UploadedFile[bytes]] = {}
        for name, table in tables.items():
            if table is None:
                if any(tables.values()) and name not in self.errors:
                    self.add_error(name, _("A topology needs both of its tables."))
            elif (magic := table.read(len(_PARQUET_MAGIC))).startswith(_GZIP_MAGIC):
                self.add_error(name, _("Unpack this table first."))
            else:
                self.topology[f"{name}.{'parquet' if magic == _PARQUET_MAGIC else 'csv'}"] = table

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ("logs", "site")]


def _checked(check: Callable[[str], Checked], typed: str) -> Checked:
    try:
        return check(typed)
    except ValueError as error:
        raise forms.ValidationError(f"{error}.") from None
