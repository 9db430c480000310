"""Rewrites the manual's pages of limits, settings and Redis keys: `python -m scripts.update_docs`.

Their words are in docs/templates/. Their numbers, defaults and keys are read from the source.
"""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import django
import jinja2
from django.conf import settings

from core.redis.derived import Derived
from core.redis.keys import DECLARED, Expiring, Key
from core.redis.rate_limit import Rate

ROOT = Path(__file__).resolve().parent.parent
APPS = ["core", "accounts", "shop", "analytics", "social", "messenger", "project"]
PAGES = ["docs/reference/limits.md", "docs/reference/settings.md", "docs/internals/redis.md"]
COMMAND = "python -m scripts.update_docs"


@cache
def sources() -> dict[Path, str]:
    files = [file.relative_to(ROOT) for app in APPS for file in sorted((ROOT / app).rglob("*.py"))]
    return {file: (ROOT / file).read_text() for file in files if "tests" not in file.parts}


# Redis keys

KEY_DECLARATION = re.compile(
    r'(?P<comment>(?:^# .*\n)*)^[A-Z_]+\b.* = [\w.]+\(\s*"(?P<pattern>\w+:[^"]+)"', re.MULTILINE
)


@dataclass
class KeyRow:
    pattern: str
    kind: str
    comment: str
    file: Path


def redis_keys() -> list[KeyRow]:
    import_module(settings.ROOT_URLCONF)  # It leads to any key that the pattern above misses.
    rows = []
    for file, text in sources().items():
        for match in KEY_DECLARATION.finditer(text):
            import_module(".".join(file.with_suffix("").parts))
            if key := DECLARED.get(match["pattern"]):
                comment = " ".join(line[2:] for line in match["comment"].splitlines())
                rows.append(KeyRow(key.pattern, kind_of(key), comment.replace("|", r"\|"), file))
    if missing := DECLARED.keys() - {row.pattern for row in rows if row.comment}:
        raise ValueError(f"Describe these Redis keys in a comment above each: {sorted(missing)}")
    return rows


def kind_of(key: Key) -> str:
    if not isinstance(key, Expiring):
        return "derived" if isinstance(key, Derived) else "buffered"
    count, unit = in_largest_unit(key.seconds)
    return f"expiring, {count} {unit}{'' if count == 1 else 's'}"


def in_largest_unit(seconds: int) -> tuple[int, str]:
    for unit, length in [("day", 86_400), ("hour", 3600), ("minute", 60)]:
        if seconds and seconds % length == 0:
            return seconds // length, unit
    return seconds, "second"


# Settings

SETTING_NAME = re.compile(r"""(?:\bsetting\(\s*"|["'](?=BOOKHALL_))([A-Z_]+)["']""")


def default_of(name: str) -> str:
    """Finds `"NAME", DEFAULT` or `get("NAME") or DEFAULT` in the source."""
    for text in sources().values():
        if match := re.search(rf'"{name}"(?:,|\) or)\s+(?:"([^"]+)"|(\d+)[,)])', text):
            return f"`{match[1] or match[2]}`"
    raise ValueError(f"{name} has no literal default in the source. Give one in the template.")


def check_settings(page: str) -> None:
    in_source = {name for text in sources().values() for name in SETTING_NAME.findall(text)}
    on_page = set(re.findall(r"`([A-Z]+_[A-Z_]+)`", page))
    if differing := in_source ^ on_page:
        raise ValueError(f"settings.md.jinja and the source disagree about {sorted(differing)}")


# Limits


class Templates(jinja2.Environment):
    """Imports modules on demand, so that a template can say `{{ core.images.MAX_SIDE }}`."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, ModuleType) and hasattr(obj, "__path__") and not hasattr(obj, attribute):
            return import_module(f"{obj.__name__}.{attribute}")
        return super().getattr(obj, attribute)


def max_length(model_or_form: Any, field: str) -> Any:
    if hasattr(model_or_form, "base_fields"):
        return model_or_form.base_fields[field].max_length
    return model_or_form._meta.get_field(field).max_length


def in_words(value: object) -> object:
    match value:
        case int() | float():
            return f"{value:,}".removesuffix(".0")
        case timedelta():
            return f"{value.days:,} days"
        case Rate():
            count, unit = in_largest_unit(value.seconds)
            period = f"per {unit}" if count == 1 else f"in {count} {unit}s"
            return f"{value.calls:,} {period}"
    return value


def render_pages() -> dict[Path, str]:
    templates = Templates(
        loader=jinja2.FileSystemLoader(ROOT / "docs/templates"),
        undefined=jinja2.StrictUndefined,
        finalize=in_words,
        trim_blocks=True,
    )
    templates.globals.update({name: import_module(name) for name in [*APPS, "csv"]})
    templates.globals.update(KiB=2**10, MiB=2**20, GiB=2**30, settings=settings)
    templates.globals.update(max_length=max_length, default_of=default_of, redis_keys=redis_keys)
    pages = {}
    for page in map(Path, PAGES):
        template = f"{page.name}.jinja"
        notice = f"<!-- Do not edit. Change docs/templates/{template}, then run: {COMMAND} -->"
        pages[ROOT / page] = f"{notice}\n{templates.get_template(template).render()}\n"
    check_settings(pages[ROOT / "docs/reference/settings.md"])
    return pages


if __name__ == "__main__":
    # The tests' settings use a throwaway home, and ignore the developer's own environment.
    os.environ.update(DJANGO_SETTINGS_MODULE="project.tests.settings", TEST_DATABASE="sqlite")
    django.setup()
    for path, content in render_pages().items():
        path.write_text(content)
