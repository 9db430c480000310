from celery import shared_task

from messenger.about_orders import staffing
from messenger.clubs import leaving
from messenger.notices import followers, orders, reminders, review_likes


@shared_task(ignore_result=True)
def send_missed_notices() -> None:
    followers.announce_missed()
    orders.announce_missed()
    review_likes.announce_missed()
    staffing.seat_newcomers_where_awaited()
    leaving.replace_deactivated_moderators()


@shared_task(ignore_result=True)
def mail_unread() -> None:
    reminders.remind_everyone()
