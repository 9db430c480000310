import re
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from project.tests.sites import Site

ROOT = Path(__file__).resolve().parents[3]
LINE = '192.0.2.1 - - [01/Jan/2030:00:00:00 +0000] "GET /a HTTP/1.1" 200 1\n'


@pytest.mark.slow
def test_a_wheel_works_outside_the_checkout(tmp_path):
    def python(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)

    python("build", "--no-isolation", "--outdir", tmp_path, ROOT)
    venv = tmp_path / "venv"
    python("venv", "--without-pip", venv)
    wheel = next(tmp_path.glob("*.whl"))
    python("pip", "--python", venv / "bin" / "python", "install", "--no-deps", "--no-index", wheel)
    # Lends the dependencies. A folder named here is not searched for links to the checkout.
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))

    with Site(tmp_path, program=venv / "bin" / "bookhall", PYTHONPATH="") as site:
        (tmp_path / "access.log").write_text(LINE)
        site.run("sessionize", "access.log", "--site", "shop.example", "--out", "out")
        assert '"visits": 1' in (tmp_path / "out" / "summary.json").read_text()
        assert not site.home.exists()

        page = site.up("--demo").get("/books/?tags=sea").text
        assert "Moby-Dick" in page
        files = re.findall(r'"(/static/[^"]+)"', page)
        assert len(files) >= 3
        assert {site.get(file).status_code for file in files} == {200}
        assert str(packages) in site.run("diffsettings").stdout


def test_every_runtime_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["mysql"]
    waiting, needed = list(map(Requirement, wanted)), set()
    while waiting:
        requirement = waiting.pop()
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in needed:
                needed.add(key)
                further = map(Requirement, requires(requirement.name) or [])
                waiting += [
                    r for r in further if not r.marker or r.marker.evaluate({"extra": extra})
                ]
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert {name for name, _extra in needed} <= set(pinned)
