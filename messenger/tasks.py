"""The messenger's Celery tasks. Beat runs each of them every minute."""

from celery import shared_task

from messenger.clubs.services import replace_deactivated_moderators
from messenger.conversations.mail import send_reminders
from messenger.conversations.orders import deliver_questions_to_new_staff
from messenger.notices import services as notices
from messenger.subscriptions.services import announce_new_chapters


@shared_task(ignore_result=True)
def follow_staff_changes() -> None:
    """No signal tells of every way in which a member gains a permission or is deactivated."""
    deliver_questions_to_new_staff()
    replace_deactivated_moderators()


@shared_task(ignore_result=True)
def mail_unread() -> None:
    send_reminders()


@shared_task(ignore_result=True)
def announce_chapters() -> None:
    announce_new_chapters()


@shared_task(ignore_result=True)
def send_stock_alerts() -> None:
    notices.send_stock_alerts()
