from celery import shared_task

from analytics.intake import working
from analytics.intake.models import OPEN, LogImport
from analytics.visits.services import start_build
from core.jobs import start_soon


@shared_task(ignore_result=True)
def import_logs(pk: int) -> None:
    working.work(pk)
    job = LogImport.objects.filter(pk=pk).first()
    if job and (site := job.imported_site()):
        start_build(site)  # Even with no new line: an earlier build may have been stopped.


@shared_task(ignore_result=True)
def sweep_log_imports() -> None:
    """Asks again for every open import, in case its message or its worker was lost."""
    for pk in LogImport.objects.filter(stage__in=OPEN).values_list("pk", flat=True):
        start_soon(import_logs, pk)
    working.clear_leftovers()
