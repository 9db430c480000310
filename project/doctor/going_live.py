"""Checks of what a shop needs before strangers use it."""

import os
from collections.abc import Iterator

from django.conf import settings
from django.core import checks, mail
from django.db import connection

from accounts import outbox, owner
from accounts.models import Mail, Member
from project.doctor.verdicts import Verdict, advice, fine, problem


def safety() -> Iterator[Verdict]:
    if os.geteuid() == 0:
        yield advice("Bookhall is run by root.", "Run a live shop as an ordinary user.")
    if settings.HOME.path.stat().st_mode & 0o007:
        yield problem("Every user of this machine can enter the home.", "Give it mode 700.")
    if settings.DEBUG:
        yield problem("Debug pages show visitors the site's insides.", "Unset BOOKHALL_DEBUG.")
    if not settings.SITE_URL.startswith("https:"):
        yield advice("The site has no https address.", "Set BOOKHALL_URL, behind a TLS proxy.")
    elif found := _deployment_warnings():
        yield from (problem(message.msg, f"See Django's check {message.id}.") for message in found)
    else:
        yield fine(f"{settings.SITE_URL} passes Django's deployment checks.")
    if "_test_" in settings.STRIPE_SECRET_KEY[:8]:
        grade = problem if settings.SITE_URL.startswith("https:") else advice
        yield grade("Stripe's key is a test key, so no card is charged.", "Set the live keys.")
    if _has_table(Member) and not owner.exists():
        yield advice("The site has no owner.", "Open the link that `bookhall up` prints.")


def _deployment_warnings() -> list[checks.CheckMessage]:
    found = checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True)
    return [message for message in found if not message.is_silenced()]


def mail_server() -> Iterator[Verdict]:
    if outbox.has_server():
        yield _try_mail_server()
    else:
        grade = problem if settings.SITE_URL else advice
        yield grade("Receipts and password resets reach nobody.", "Set EMAIL_URL.")
    if _has_table(Mail) and (stuck := outbox.failing().count()):
        yield advice(f"Unsent mails: {stuck:,}.", "The admin's Outgoing mail gives the reasons.")


def _try_mail_server() -> Verdict:
    server = f"{settings.EMAIL_HOST}, port {settings.EMAIL_PORT}"
    try:
        with mail.get_connection():
            return fine(f"{server} answers.")
    except OSError as error:
        return problem(f"{server} cannot be used: {error}", "Correct EMAIL_URL.")


def _has_table(model: type[Mail | Member]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()
