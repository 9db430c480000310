"""The tables of members, API tokens, ended sessions and outgoing mail."""

import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import AbstractUser
from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.scopes import ALL, STAFF, has_scope
from core.db import CaselessCharField, ExactCharField
from core.outbox import OutboxItem

MAX_TOKEN_NAME = 80
USERNAME_VALIDATORS = [
    RegexValidator(
        r"^[A-Za-z0-9_][A-Za-z0-9_.-]*\Z",
        _("Use the letters A to Z, digits and _ . - only, and begin with a letter or digit."),
    )
]


class Member(AbstractUser):
    # ASCII, so that nobody can pose as another with look-alike letters. `name` takes any script.
    username = CaselessCharField(
        _("username"), max_length=40, unique=True, validators=USERNAME_VALIDATORS
    )
    name = models.CharField(_("name"), max_length=80, blank=True)
    bio = models.TextField(_("about you"), max_length=500, blank=True)
    is_private = models.BooleanField(
        _("private"),
        default=False,
        help_text=_("You approve each follower, and only they see your books and people."),
    )
    # True for members whom the owner creates or imports. Signing up sets it to False.
    is_confirmed = models.BooleanField(
        _("confirmed"),
        default=True,
        db_default=True,
        help_text=_(
            "They confirmed an email address, paid for an order, or staff vouch for them. "
            "Until then they cannot publish, and their ratings do not count."
        ),
    )
    # Incrementing it ends every session, as a new password does.
    session_epoch = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    first_name = None  # type: ignore[assignment]
    last_name = None  # type: ignore[assignment]

    # Added by `accounts.tokens.member_for_token`.
    token_id: int
    token_scopes: str = ALL  # A member without a token has every scope.
    token_used_recently: bool | None

    class Meta:
        verbose_name = _("member")
        verbose_name_plural = _("members")

    def __str__(self) -> str:
        return self.name or self.username

    def get_absolute_url(self) -> str:
        return reverse("social:profile", args=[self.username])

    def get_full_name(self) -> str:
        return str(self)

    def get_short_name(self) -> str:
        return str(self)

    def get_session_auth_hash(self) -> str:
        return self._in_epoch(super().get_session_auth_hash())

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        return map(self._in_epoch, super().get_session_auth_fallback_hash())

    def _in_epoch(self, signature: str) -> str:
        """Epoch 0 adds nothing, so sessions from before there were epochs stay valid."""
        return f"{signature}.{self.session_epoch}" if self.session_epoch else signature

    @cached_property
    def lacks_two_factor(self) -> bool:
        """True for staff without it while the owner requires it. They then have no permissions."""
        if not (self.is_staff or self.is_superuser):
            return False
        return Member.objects.filter(lacks_two_factor(), pk=self.pk).exists()

    def has_perm(self, perm: str, obj: models.Model | None = None) -> bool:
        return super().has_perm(perm, obj) and not self.lacks_two_factor

    def has_module_perms(self, app_label: str) -> bool:
        return super().has_module_perms(app_label) and not self.lacks_two_factor

    def may_as_staff(self, permission: str) -> bool:
        """For what staff may do beyond other members, on a route that is open to both."""
        return self.is_staff and has_scope(self.token_scopes, STAFF) and self.has_perm(permission)

    @property
    def palette(self) -> int:
        """Which of the stylesheet's colour pairs the member's initial is drawn in."""
        return zlib.crc32(self.username.encode()) % 10


class SignInPolicy(models.Model):
    """One row, written through `accounts.two_factor.services`."""

    staff_need_two_factor = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = _("two-factor sign-in")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self._meta.verbose_name)


def uses_two_factor() -> models.Exists:
    """For a query of members."""
    apps = Authenticator.objects.filter(type=Authenticator.Type.TOTP)
    return models.Exists(apps.filter(user=models.OuterRef("pk")))


def lacks_two_factor() -> models.Q:
    """For a query of staff: the owner requires it, and they have not turned it on."""
    is_required = models.Exists(SignInPolicy.objects.filter(staff_need_two_factor=True))
    return models.Q(is_required, ~uses_two_factor())


class ApiToken(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    digest = ExactCharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(_("begins with"), max_length=12, editable=False)
    name = models.CharField(_("name"), max_length=MAX_TOKEN_NAME, blank=True)
    scopes = models.CharField(_("scopes"), max_length=200, default=ALL)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), null=True)
    used_at = models.DateTimeField(_("last used"), null=True)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"{self.hint}…"


class EndedSession(models.Model):
    """A revoked session. It does not say whose it was. See `accounts.sessions`."""

    digest = ExactCharField(max_length=64, unique=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.digest


class Mail(OutboxItem):
    """Written through `accounts.mail`."""

    task = "accounts.mail.send_due_mail"
    # Each wait is twice the one before, so the last attempt comes a day and a half after the first.
    MAX_ATTEMPTS = 12

    to = models.EmailField(_("to"), db_index=True)
    # Lets a page find the mail that it asked for, and say what has become of it.
    kind = models.CharField(max_length=40, blank=True, db_default="")
    subject = models.CharField(_("subject"), max_length=200)
    body = models.TextField(_("text"))
    headers = models.JSONField(default=dict)
    queued_at = models.DateTimeField(_("queued"), auto_now_add=True)
    sent_at = models.DateTimeField(_("sent"), null=True, db_index=True)
    error = models.CharField(_("last error"), max_length=300, blank=True)
    # When the link in it stops working. It is not sent after that.
    expires_at = models.DateTimeField(null=True, db_index=True)
    # When it last had to wait because the mail server could not be used.
    server_failed_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        verbose_name = _("outgoing mail")
        verbose_name_plural = _("outgoing mail")

    def __str__(self) -> str:
        return self.subject

    def retry_at(self) -> datetime | None:
        is_last = self.attempts + 1 >= self.MAX_ATTEMPTS
        return None if is_last else timezone.now() + timedelta(minutes=2**self.attempts)
