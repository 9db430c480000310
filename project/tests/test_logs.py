import json
import logging
from io import StringIO

import pytest
import redis
from celery import shared_task
from django.db import OperationalError
from django.test import Client

from project import logs
from project.server import views as server_views


@pytest.fixture
def written():
    stream, root = StringIO(), logging.getLogger()
    handler = logging.StreamHandler(stream)

    def written_by(formatter):
        handler.setFormatter(formatter)
        root.addHandler(handler)
        return stream

    yield written_by
    root.removeHandler(handler)


@shared_task
def complain():
    logging.getLogger("a").warning("Late")


def test_a_failed_page_is_one_json_line_with_the_id_its_visitor_got(db, written, monkeypatch):
    monkeypatch.setattr(server_views, "redis", lambda: 1 / 0)
    stream = written(logs.JsonFormatter())
    response = Client(raise_request_exception=False).get("/healthz?secret=hunter2")
    [entry] = map(json.loads, stream.getvalue().splitlines())
    assert (entry["level"], entry["request_id"]) == ("error", response["X-Request-ID"])
    assert "ZeroDivisionError" in entry["traceback"] and "hunter2" not in stream.getvalue()


@pytest.mark.parametrize(("given", "is_kept"), [("0123abcd-ef", True), ("a b=c" * 3, False)])
def test_a_proxys_id_is_kept_if_it_is_plain(db, client, given, is_kept):
    answered = client.get("/healthz", headers={"X-Request-ID": given})["X-Request-ID"]
    assert (answered == given) is is_kept


def test_a_task_is_named(written):
    stream = written(logs.JsonFormatter())
    result = complain.apply()
    entry = json.loads(stream.getvalue())
    assert (entry["task"], entry["task_id"]) == (complain.name, result.id)


def test_a_line_break_begins_no_entry(written):
    stream = written(logs.TextFormatter())
    logging.getLogger("a").warning("No book %s", "x\n2030-01-01 ERROR forged")
    assert stream.getvalue().splitlines()[1] == "    2030-01-01 ERROR forged"


@pytest.mark.parametrize(
    ("error", "has_traceback"),
    [
        (redis.ConnectionError("refused"), False),
        (OperationalError(2013, "refused"), False),
        (OperationalError(1054, "refused"), True),
        (redis.ResponseError("refused"), True),
    ],
)
def test_an_outage_takes_one_line_and_a_fault_keeps_its_traceback(error, has_traceback):
    record = logging.makeLogRecord({"msg": "Failed", "exc_info": (type(error), error, None)})
    assert logs.ShortenOutages().filter(record)
    text = logs.TextFormatter().format(record)
    assert ("refused" in text, "\n" in text) == (True, has_traceback)
