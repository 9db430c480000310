from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.utils import timezone

from accounts.models import Mail
from messenger.tasks import mail_unread
from messenger.tests.helpers import signed_in


@pytest.fixture
def wait(monkeypatch):
    """wait(minutes=20) moves the clock on. Messages take their time from it."""
    real, passed = timezone.now, [timedelta()]
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(passed, timedelta()))
    return lambda **span: passed.append(timedelta(**span))


@pytest.fixture
def confirm(db):
    def confirm_address(member, verified=True):
        email = f"{member.username}@example.org"
        EmailAddress.objects.create(user=member, email=email, primary=True, verified=verified)
        return member

    return confirm_address


@pytest.fixture
def mails_after(wait):
    """mails_after(minutes=20) waits, runs the job, and gives the mail that it queued."""

    def run(**span):
        earlier = list(Mail.objects.values_list("pk", flat=True))
        wait(**span)
        mail_unread()
        return list(Mail.objects.exclude(pk__in=earlier).order_by("pk"))

    return run


@pytest.fixture
def cat(make_member):
    return make_member("cat", name="Cat")


@pytest.fixture
def browser(db):
    """browser(member) is a signed-in test client, and browser() a guest's."""
    return signed_in
