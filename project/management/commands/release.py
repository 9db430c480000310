from typing import Any

from django.core.management.base import BaseCommand

from core import hold


class Command(BaseCommand):
    help = "Let a site that was restored from a backup send mail and refunds."

    def handle(self, **options: Any) -> None:
        was_on = hold.is_on()
        hold.release()
        self.stdout.write("Mail and refunds are released." if was_on else "Nothing was on hold.")
