from celery import shared_task

from analytics.runs import watchdog
from analytics.runs.chords import finish_stage, run_part

__all__ = ["finish_stage", "run_part", "watch_runs"]


@shared_task(ignore_result=True)
def watch_runs() -> None:
    watchdog.revive_stalled_runs()
    watchdog.sweep_work_folder()
