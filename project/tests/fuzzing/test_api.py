"""schemathesis against the real server. FUZZ holds the options of a longer run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

from accounts import tokens
from project.tests.sites import Site, external_servers

pytestmark = pytest.mark.slow

PROGRAM = Path(sys.executable).with_name("schemathesis")
CONFIG = Path(__file__).with_name("schemathesis.toml")
NO_LIMITS = {f"BOOKHALL_{n}_RATE": "1000000/minute" for n in ("API", "GUEST_API", "BAD_TOKEN")}


@pytest.fixture
def fuzz(real, tmp_path):
    """Fails as schemathesis does. Gives each route's statuses."""
    (tmp_path / "real.json").write_text(json.dumps(real))
    stores = {"BOOKHALL_SHARED": str(settings.HOME.shared), "REDIS_URL": settings.REDIS_URL}
    with Site(tmp_path, **external_servers() | stores | NO_LIMITS) as site:
        reference = site.up("--only", "web").url + "/api/v1/openapi.json"

        def run(*options, quick):
            options += tuple(os.environ.get("FUZZ", f"--seed 1 {quick}").split())
            command = [PROGRAM, "--config-file", CONFIG, "run", reference, *options]
            assert subprocess.run(command, cwd=tmp_path).returncode == 0, site.said
            statuses = {}
            for line in (answers := tmp_path / "answers.txt").read_text().splitlines():
                status, route = line.split(maxsplit=1)
                statuses.setdefault(route, set()).add(int(status))
            answers.unlink()
            return statuses

        yield run


def served(statuses):
    return {route for route, seen in statuses.items() if min(seen) < 300}


def test_every_answer_is_as_the_reference_says(fuzz, owner, client):
    routes = {
        f"{method.upper()} {path}": operation
        for path, operations in client.get("/api/v1/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
    }
    public = {route for route, operation in routes.items() if {} in operation["security"]}
    assert served(fuzz(quick="--phases fuzzing --max-examples 3 --include-method GET")) == public

    token = f"Authorization: Bearer {tokens.issue_token(owner)}"
    statuses = fuzz("--header", token, quick="--phases coverage")
    # A 409 too comes from a real object. A route left over needs values in the `real` fixture.
    assert {
        route for route in routes.keys() - served(statuses) if 409 not in statuses[route]
    } == set()
