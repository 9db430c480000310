from celery import shared_task

from shop.orders import payments


@shared_task(ignore_result=True)
def expire_orders() -> None:
    payments.expire_overdue()
