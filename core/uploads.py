"""A file input that keeps its file when the form has an error. A browser would drop it."""

import re
import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.core.files.storage import storages
from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from django.template.loader import render_to_string
from django.utils import timezone

FOLDER = "uploads"
RETENTION = timedelta(days=1)


class Upload(forms.ClearableFileInput):
    """Shows `present`, which describes the stored file, and a box to remove it.

    When its form is shown again, it keeps the file that was sent, and offers it with a ticked box.
    """

    present = ""
    sent: "UploadedFile[Any] | None" = None
    kept_as = ""

    class Media:
        css = {"all": ["css/admin-upload.css"]}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        if name not in files and (kept_as := data.get(f"{name}-kept")):
            # Among the request's files, it is closed with them.
            files[name], self.kept_as = _reopened(kept_as), kept_as
        self.sent = files.get(name)
        return super().value_from_datadict(data, files, name)

    def keep(self) -> str:
        """The value of `NAME-kept` that stands for the file that was sent."""
        if self.sent and not self.kept_as:
            token = secrets.token_hex(16)
            storages["private"].save(f"{FOLDER}/{token}", self.sent)
            self.kept_as = f"{token}/{self.sent.name}"
        return self.kept_as

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        is_refused = "aria-invalid" in (attrs or {})
        kept_as = "" if is_refused or not self.sent else self.keep()
        if kept_as and attrs:
            attrs.pop("required", None)
        chooser = super().render(name, None, attrs, renderer)
        context = {"widget": self, "name": name, "chooser": chooser, "kept_as": kept_as}
        return render_to_string("admin/upload.html", context)


def _reopened(kept_as: str) -> "UploadedFile[Any]":
    """A file that has been deleted comes back empty, which its field refuses."""
    token, _slash, name = kept_as.partition("/")
    storage, path = storages["private"], f"{FOLDER}/{token}"
    name = re.sub(r"^\.*$", "file", name.rpartition("/")[2])
    if re.fullmatch("[0-9a-f]{32}", token) and storage.exists(path):
        return UploadedFile(storage.open(path), name, size=storage.size(path))
    return SimpleUploadedFile(name, b"")


def clear_kept_uploads() -> None:
    delete_older(FOLDER, timezone.now() - RETENTION)


def delete_older(folder: str, than: datetime, needed: Collection[str] = ()) -> None:
    storage = storages["private"]
    names = storage.listdir(folder)[1] if storage.exists(folder) else []
    for path in {f"{folder}/{name}" for name in names}.difference(needed):
        if storage.get_modified_time(path) < than:
            storage.delete(path)
