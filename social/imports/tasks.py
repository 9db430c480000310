from celery import shared_task

from core.jobs import start_soon
from social.imports import services


@shared_task(ignore_result=True)
def bring_library(pk: int) -> None:
    services.work_on(pk)


@shared_task(ignore_result=True)
def sweep_libraries() -> None:
    """Asks again for the imports whose message or worker was lost."""
    for pk in services.unattended().values_list("pk", flat=True):
        start_soon(bring_library, pk)


@shared_task(ignore_result=True)
def rematch_waiting_rows() -> None:
    services.look_again_for_everyone()
