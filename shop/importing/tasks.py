from celery import shared_task

from core.jobs import start_soon
from shop.importing import clearing, working


@shared_task(ignore_result=True)
def work_on_import(pk: int) -> None:
    working.take_turn(pk)


@shared_task(ignore_result=True)
def sweep_imports() -> None:
    """Asks again for the imports whose message or worker was lost."""
    for pk in working.unattended().values_list("pk", flat=True):
        start_soon(work_on_import, pk)
    clearing.clear_old_imports()
