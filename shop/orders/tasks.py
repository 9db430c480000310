"""The scheduled work on orders."""

from celery import shared_task

from shop.orders import preorders, services


@shared_task(ignore_result=True)
def expire_orders() -> None:
    services.expire_overdue_orders()


@shared_task(ignore_result=True)
def erase_departed_buyers() -> None:
    services.erase_deferred_buyer_data()


@shared_task(ignore_result=True)
def release_ebooks() -> None:
    preorders.release_ebooks()
