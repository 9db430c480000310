import logging
from importlib import import_module

from celery import shared_task
from django.conf import settings

from core.repair import Finding, repair

logger = logging.getLogger(__name__)


def repair_site(*, check_only: bool = False) -> list[Finding]:
    # A key is declared where it is used, and the URLs lead to every such module.
    import_module(settings.ROOT_URLCONF)
    return list(repair(check_only=check_only))


@shared_task(ignore_result=True)
def repair_keys() -> None:
    for finding in repair_site():
        if finding.drifted:
            logger.warning("Rebuilt %d of the keys %s", len(finding.drifted), finding.pattern)
