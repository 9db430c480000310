import pytest

from accounts import mail
from accounts.tests.mail_server import mail_server, set_email_url, silent_server

__all__ = ["mail_server", "set_email_url", "silent_server"]


@pytest.fixture
def delivered(db, mailoutbox):
    """Call it to run the worker. It gives the mail that has gone out since the last call."""

    def deliver():
        mail.send_due_mail()
        mails = list(mailoutbox)
        mailoutbox.clear()
        return mails

    return deliver


@pytest.fixture
def no_mail_server(set_email_url):
    set_email_url("consolemail://")
