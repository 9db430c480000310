import json
import subprocess
from pathlib import Path

import pytest
from django.utils import timezone

from project.launcher.programs import EPUBCHECK
from shop.chapters.services import add_chapter
from shop.epub.builder import build_epub
from shop.tests.epub.helpers import epub, page, png
from shop.tests.epub.test_builder import FIRST

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not EPUBCHECK.find(), reason="No EPUBCheck")]

CSS = """.v {writing-mode: vertical-rl} .l {display: block; margin-left: 2em} .n {float: right}
ul.a {list-style: upper-roman} ul.b {list-style: disc} ol.b {list-style: none}"""
STYLED = """<h1>Tides</h1><p><span class="l">Out<span class="n">5</span></span></p>
<p hidden="" id="h">No</p>
<ul class="a"><li>a</li></ul><ul class="b"><li>b</li></ul><ol class="b"><li>c</li></ol>
<p>A<a epub:type="noteref" href="b.xhtml#n">1</a> <a href="#h">b</a> <img src="p.png"/></p>
<table><tr><td>1</td></tr></table><p><ruby>潮<rt>しお</rt></ruby></p>"""


def test_a_built_epub_passes_epubcheck(load, tmp_path):
    sheet = '<link rel="stylesheet" href="s.css"/>'
    pages = {
        "a": page(STYLED, sheet).encode(),
        "b": page(
            '<h1>Notes</h1><aside epub:type="footnote" id="n"><p>A note.</p></aside>',
            sheet,
            'class="v"',
        ).encode(),
    }
    manuscript = load(
        epub(pages, files={"s.css": CSS, "p.png": png(), "cover.png": png("blue")})
    ).manuscript
    add_chapter(manuscript.book, title="A & <B>", clean_html=FIRST, publish_at=timezone.now())
    with (built := tmp_path / "built.epub").open("wb") as file:
        build_epub(manuscript, file)
    program = Path(EPUBCHECK.require()).resolve()
    java = ["java", "-XX:TieredStopAtLevel=1", "-jar"] if program.suffix == ".jar" else []
    subprocess.run([*java, program, built, "--json", tmp_path / "report.json"], capture_output=True)
    assert json.loads((tmp_path / "report.json").read_text())["messages"] == []
