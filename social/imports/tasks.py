"""The nightly rematch. An import itself is run by `core.jobs`."""

from celery import shared_task

from social.imports import services


@shared_task(ignore_result=True)
def rematch_waiting_rows() -> None:
    services.rematch_all_members()
