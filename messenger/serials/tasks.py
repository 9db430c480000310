from celery import shared_task

from messenger.serials import announcing


@shared_task(ignore_result=True)
def announce_chapters() -> None:
    announcing.announce()
