"""The messenger's Celery tasks. Beat runs each of them every minute."""

from celery import shared_task

from messenger.clubs.services import replace_deactivated_moderators
from messenger.conversations.mail import send_reminders
from messenger.conversations.orders import deliver_questions_to_new_staff
from messenger.notices.services import (
    notify_missed_follows,
    notify_missed_likes,
    notify_missed_order_events,
)
from messenger.subscriptions.services import announce_new_chapters


@shared_task(ignore_result=True)
def send_missed_notices() -> None:
    """Does what a receiver missed, because its process died or no signal was sent."""
    notify_missed_follows()
    notify_missed_order_events()
    notify_missed_likes()
    deliver_questions_to_new_staff()
    replace_deactivated_moderators()


@shared_task(ignore_result=True)
def mail_unread() -> None:
    send_reminders()


@shared_task(ignore_result=True)
def announce_chapters() -> None:
    announce_new_chapters()
