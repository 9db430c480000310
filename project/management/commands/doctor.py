from textwrap import indent
from typing import Any

from django.core.management.base import BaseCommand

from core.errors import Refusal
from project.doctor import Level, run_checks


class Command(BaseCommand):
    help = "Check this site's set-up, and say how to mend what is wrong. Exits 1 on a problem."

    def handle(self, **options: Any) -> None:
        styles = {
            Level.OK: self.style.SUCCESS,
            Level.ADVICE: self.style.WARNING,
            Level.PROBLEM: self.style.ERROR,
        }
        problems = 0
        for topic, result in run_checks():
            problems += result.level is Level.PROBLEM
            level = styles[result.level](f"{result.level:8}")
            self.stdout.write(f"{level} {topic:10} {result.found}")
            if result.remedy:
                self.stdout.write(indent(result.remedy, " " * 20))
        if problems:
            raise Refusal(f"Problems found: {problems}.")
