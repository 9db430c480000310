"""Settings that the owner gives in the admin. They hold secrets, so they are stored encrypted."""

import json
from base64 import urlsafe_b64encode
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import models
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

MAIL, STRIPE = "mail", "stripe"


class StoredSetting(models.Model):
    name = models.CharField(max_length=20, primary_key=True)
    encrypted = models.TextField()

    class Meta:
        verbose_name = verbose_name_plural = _("mail, Stripe and time zone")
        default_permissions = ()  # It is for owners alone.

    def __str__(self) -> str:
        return self.name


def _fernet() -> Fernet:
    return Fernet(
        urlsafe_b64encode(salted_hmac("stored-settings", "", algorithm="sha256").digest())
    )


def read(name: str) -> dict[str, Any]:
    """Empty if nothing is stored, or if the site's secret key has changed since."""
    row = StoredSetting.objects.filter(name=name).first()
    try:
        return dict(json.loads(_fernet().decrypt(row.encrypted))) if row else {}
    except InvalidToken:
        return {}


def is_unreadable(name: str) -> bool:
    return not read(name) and StoredSetting.objects.filter(name=name).exists()


def write(name: str, values: dict[str, Any]) -> None:
    if values:
        encrypted = _fernet().encrypt(json.dumps(values).encode()).decode()
        StoredSetting.objects.update_or_create(name=name, defaults={"encrypted": encrypted})
    else:
        StoredSetting.objects.filter(name=name).delete()
