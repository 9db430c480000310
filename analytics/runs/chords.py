"""Each stage is a chord: its parts, then one ordinary task that starts the next stage.

Messages carry a run's id, a stage and a number. Everything else is in SQL or the work folder.
"""

import logging

from celery import chord, shared_task

from analytics.runs import ledger
from analytics.runs.heartbeat import heartbeat
from analytics.runs.models import Run
from analytics.sessionizer import stages
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options

logger = logging.getLogger(__name__)


def send_unfinished(run: Run) -> None:
    run_id, stage = str(run.pk), str(run.stage)
    numbers = ledger.unfinished(run).order_by("number").values_list("number", flat=True)
    parts = [run_part.si(run_id, stage, number) for number in numbers]
    chord(parts, finish_stage.si(run_id, stage)).delay()


@shared_task
def run_part(run_id: str, stage: str, number: int) -> None:
    run = ledger.running().filter(pk=run_id, stage=stage).first()
    if run is None or not ledger.begin_part(run, number):
        return
    try:
        options = Options.from_json(run.options)
        with heartbeat(run):
            stages.run_part(options, run.workspace, stages.Stage(stage), number)
    except SessionizerError as error:
        ledger.fail_part(run, number, str(error))
    except Exception as error:
        logger.exception("Run %s failed in %s part %s", run_id, stage, number)
        ledger.fail_part(run, number, f"Part {number} of the {stage} stage raised {error!r}.")
    else:
        ledger.finish_part(run, number)


@shared_task(ignore_result=True)
def finish_stage(run_id: str, stage: str) -> None:
    run = ledger.running().filter(pk=run_id, stage=stage).first()
    if run is None:
        return
    try:
        advanced = ledger.advance(run)
    except OSError as error:
        ledger.fail(run, f"A worker cannot read the work folder: {error}.")
        return
    if advanced:
        run.refresh_from_db()
        send_unfinished(run)
