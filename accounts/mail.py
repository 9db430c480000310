"""Outgoing mail: the queue, its sender, and limits on the mail that visitors can cause.

Mail is queued in the transaction that causes it, and sent by a worker.
"""

import logging
import os
import time
from collections.abc import Mapping
from datetime import timedelta
from email.utils import formataddr, parseaddr
from smtplib import SMTPDataError, SMTPRecipientsRefused
from typing import Any

from celery import shared_task
from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.daily_limits import DailyLimitReached
from accounts.models import Mail
from core import hold, stored_settings
from core.db import atomic_write
from core.files import locked
from core.redis.rate_limit import Rate, client_network, record_call
from core.text import digest, tidy

logger = logging.getLogger(__name__)

RETENTION = timedelta(days=30)
BATCH_SIZE = 200
BATCH_SECONDS = 10
# How long a server that could not be used is left alone. It ends before beat's next minute.
SERVER_PAUSE = timedelta(seconds=45)
MAX_ERROR = 300
CONSOLE = "django.core.mail.backends.console.EmailBackend"
SMTP = "django.core.mail.backends.smtp.EmailBackend"

# The kinds of mail that hold a link.
CONFIRMATION, RESET = "confirmation", "reset"
PER_ADDRESS = Rate(5, 86_400)  # Of each kind.
PER_NETWORK = Rate(60, 3600)


def queue_mail(
    *,
    to: str,
    subject: str,
    body: str,
    sender_name: str,
    headers: Mapping[str, str] | None = None,
    kind: str = "",
    expires_in: timedelta | None = None,
) -> Mail:
    name, address = parseaddr(sender_address())
    mail = Mail.objects.create(
        to=to,
        kind=kind,
        subject=tidy(subject)[:200],
        body=body,
        headers={"From": formataddr((name or tidy(sender_name), address)), **(headers or {})},
        expires_at=timezone.now() + expires_in if expires_in else None,
        error=why_mail_is_blocked(),
    )
    Mail.send_soon()
    return mail


def unsubscribe_headers(link: str) -> dict[str, str]:
    """For mail that a POST to this link stops (RFC 8058)."""
    return {
        "List-Unsubscribe": f"<{link}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        "Auto-Submitted": "auto-generated",
    }


@shared_task(ignore_result=True)
def send_due_mail() -> None:
    # One sender on a machine, so that a hanging server occupies one thread at most.
    with locked(settings.HOME.path / "mail.lock", wait=False) as is_sender:
        if not is_sender:
            return
        _expire()
        reason = why_mail_is_blocked() or _recent_server_failure() or _send_batch()
        if reason:
            _update(Mail.waiting().exclude(error=reason), error=reason)
    # Mail that is left, or was queued meanwhile, waits behind the worker's other jobs.
    if not reason and Mail.due().exists():
        Mail.send_soon()


def is_set_by_environment() -> bool:
    return settings.EMAIL_BACKEND != CONSOLE


def _stored_server() -> dict[str, Any]:
    return {} if is_set_by_environment() else stored_settings.read(stored_settings.MAIL)


def has_mail_server() -> bool:
    return is_set_by_environment() or bool(_stored_server())


def mail_connection() -> BaseEmailBackend:
    server = _stored_server()
    connection: BaseEmailBackend = (
        get_connection(SMTP, **server["options"]) if server else get_connection()
    )
    return connection


def sender_address() -> str:
    return (
        os.environ.get("BOOKHALL_MAIL_FROM")
        or _stored_server().get("sender")
        or settings.DEFAULT_FROM_EMAIL
    )


def retry_waiting_mail() -> None:
    _update(Mail.waiting(), server_failed_at=None)
    Mail.send_soon()


def is_mail_printed() -> bool:
    """Whether mail goes to the terminal, as on a site that is only being tried."""
    return not has_mail_server() and not settings.SITE_URL


def why_mail_is_blocked() -> str:
    """Why no mail can leave, if none can. Meanwhile it waits, and uses up no attempts."""
    # Mail is not printed on a live site, since whoever reads the log could use its links.
    if settings.SITE_URL and not has_mail_server():
        return _("No mail server is set. Name one in the admin, or set EMAIL_URL.")
    if hold.is_on():
        return _("Mail is on hold since a backup was restored.")
    return ""


def failing_mail() -> QuerySet[Mail]:
    """Mail that should have gone out and has not. `error` says why."""
    unsent = Mail.objects.filter(sent_at=None).exclude(error="")
    return unsent.exclude(expires_at__lte=timezone.now())


def latest_mail(to: str, kind: str) -> Mail | None:
    return Mail.objects.filter(to=to, kind=kind).defer("body").last()


def describe_mail(mail: Mail) -> str:
    """What has become of a mail, for the person who waits for it."""
    if mail.expires_at and mail.expires_at <= timezone.now():
        words = _("The last link for %(to)s has expired.")
    elif is_mail_printed() and not mail.error:
        words = _("This site has no mail server, so the mail to %(to)s is printed in its terminal.")
    elif mail.sent_at:
        words = _("The mail to %(to)s has been sent. It may land among your spam.")
    elif not (has_mail_server() or is_mail_printed()):
        words = _("The shop cannot send mail yet, so the mail to %(to)s is waiting.")
    elif mail.due_at is None:
        words = _("The mail to %(to)s could not be sent.")
    elif mail.error:
        words = _("The mail to %(to)s could not be sent yet. The shop will try again.")
    else:
        words = _("The mail to %(to)s is queued, and should leave within a minute.")
    return words % {"to": mail.to}


def send_again(mail: Mail) -> None:
    _update(Mail.objects.filter(pk=mail.pk), due_at=timezone.now(), attempts=0, sent_at=None)
    retry_waiting_mail()


def _expire() -> None:
    now = timezone.now()
    Mail.objects.filter(Q(sent_at__lt=now - RETENTION) | Q(expires_at__lt=now - RETENTION)).delete()
    expired = Mail.waiting().filter(expires_at__lte=now)
    _update(expired, due_at=None, error=_("Its link expired before it could be sent."))


def _recent_server_failure() -> str:
    """Each mail starts a task, and each task would wait for a hanging server all over again."""
    failed = Mail.waiting().filter(server_failed_at__gt=timezone.now() - SERVER_PAUSE)
    return failed.values_list("error", flat=True).first() or ""


def _send_batch() -> str:
    """Over one connection. Returns why the server cannot be used, if it cannot."""
    # A reset link or a receipt goes before ten thousand notices of a chapter.
    is_bulk = Q(headers__has_key="List-Unsubscribe")
    due = list(Mail.due().alias(is_bulk=is_bulk).order_by("is_bulk", "due_at")[:BATCH_SIZE])
    if not due:
        return ""
    deadline = time.monotonic() + BATCH_SECONDS
    try:
        with mail_connection() as connection:
            for mail in due:
                if mail.claim():
                    _send(mail, connection)
                if time.monotonic() > deadline:
                    break
    except (OSError, ValueError) as error:
        logger.warning("The mail server cannot be used: %r", error)
        reason = (_("The mail server cannot be used: %(error)s") % {"error": error})[:MAX_ERROR]
        _update(Mail.waiting(), error=reason, server_failed_at=timezone.now())
        return reason
    return ""


def _send(mail: Mail, connection: BaseEmailBackend) -> None:
    row = Mail.objects.filter(pk=mail.pk)
    message = EmailMessage(mail.subject, mail.body, to=[mail.to], headers=mail.headers)
    try:
        connection.send_messages([message])
    except (OSError, ValueError) as error:
        logger.warning("Mail %s was not sent: %r", mail.pk, error)
        _update(row, error=repr(error)[:MAX_ERROR])
        if not isinstance(error, SMTPRecipientsRefused | SMTPDataError | ValueError):
            raise  # The fault is not in this mail, so the rest would fail too.
    else:
        _update(row, sent_at=timezone.now(), due_at=None, error="")


@atomic_write
def _update(mails: QuerySet[Mail], **values: object) -> int:
    """Two workers can deadlock on a row, and a mail that is not marked would be sent again."""
    return mails.update(**values)


def count_link_request(request: HttpRequest, kind: str, email: str) -> None:
    """Raises `DailyLimitReached` past a limit, whether or not the address has an account."""
    # A reset counts by the exact address, or mail to other spellings would use up a member's.
    recipient = email.lower() if kind == RESET else canonical_mailbox(email)
    for caller, rate in (
        (f"mail-from:{client_network(request.META['REMOTE_ADDR'])}", PER_NETWORK),
        (f"mail-to:{kind}:{digest(recipient)}", PER_ADDRESS),
    ):
        if (usage := record_call(caller, rate)) and usage.is_over:
            until = timezone.now() + timedelta(seconds=usage.seconds_left)
            raise DailyLimitReached(
                _("Too many links have been asked for, so none was sent."), until
            )


def may_notify(kind: str, email: str) -> bool:
    usage = record_call(f"mail-to:{kind}:{digest(canonical_mailbox(email))}", PER_ADDRESS)
    return not (usage and usage.is_over)


def canonical_mailbox(email: str) -> str:
    """Large providers deliver a.nn+1@ to ann@."""
    name, _at, domain = email.lower().rpartition("@")
    return f"{name.partition('+')[0].replace('.', '')}@{domain}"
