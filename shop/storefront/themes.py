"""The themes, and the shades of an accent colour that can be read on each."""

import colorsys
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _

# WCAG's AA is 4.5. The margin is for a button that brightens under the pointer.
CONTRAST = 5.2


class Palette(NamedTuple):
    """The colour tokens of bookhall.css."""

    paper: str
    raised: str
    sunken: str
    ink: str
    muted: str
    rule: str
    edge: str
    accent: str


class Theme(NamedTuple):
    name: Any
    light: Palette
    dark: Palette
    tokens: str = ""


def _palette(colours: str) -> Palette:
    return Palette(*(f"#{colour}" for colour in colours.split()))


DEFAULT = "paper"
THEMES = {
    "paper": Theme(
        _("Paper"),
        _palette("faf5ec fffdf8 f1e9da 2a221c 6b5d51 e2d7c4 94846f 8f2f1f"),
        _palette("1c1815 26211d 2f2823 f0e7d8 b5a695 3b332c 85766a eb9c80"),
    ),
    "gallery": Theme(
        _("Gallery"),
        _palette("ffffff ffffff f2f2f1 141414 5e5e5c e2e2e0 878785 1d3fd1"),
        _palette("101011 1a1a1c 242426 f2f2f0 a8a8a6 303033 7a7a7c 9db2ff"),
        "--titles:var(--sans);--title-weight:700;--radius:0",
    ),
    "library": Theme(
        _("Reading room"),
        _palette("f2f4ec fbfcf7 e4e9db 1b261e 4f5d51 d3dac8 78876f 1f5a3c"),
        _palette("111a15 19241e 212f27 e6ecdd a4b3a2 2c3b32 6c8070 dcc07a"),
        "--title-weight:700;--radius:0.2rem",
    ),
    "harbour": Theme(
        _("Harbour"),
        _palette("f3f7fa ffffff e3edf4 15232e 4c5f6e d3e0ea 728899 0b5c80"),
        _palette("0e1720 16222d 1e2d3a e4eef5 9db1c1 293a48 668095 7cc7ea"),
        "--titles:var(--sans);--title-weight:500;--radius:0.6rem",
    ),
    "storybook": Theme(
        _("Storybook"),
        _palette("fff6f3 fffdfc fbe7e2 33202e 6d5365 f2d9d5 9c7d8c a3195b"),
        _palette("1e141f 291c2a 342436 f8e9ee c2a7b8 423044 8d7189 ff9dc2"),
        '--titles:ui-rounded,"Arial Rounded MT Bold",Nunito,Quicksand,var(--sans);'
        "--title-weight:700;--radius:1.1rem",
    ),
}


def choices() -> list[tuple[str, Any]]:
    return [(key, theme.name) for key, theme in THEMES.items()]


def _channels(colour: str) -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(colour[1:])]


def _luminance(colour: str) -> float:
    linear = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in _channels(colour)
    )
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted(map(_luminance, (one, other)))
    return float((lighter + 0.05) / (darker + 0.05))


def readable_shade(colour: str, palette: Palette) -> str:
    """The nearest in lightness, of the same hue, that stands out from all the backgrounds."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    furthest = _luminance(palette.paper) < _luminance(palette.ink)
    for step in range(101):
        rgb = colorsys.hls_to_rgb(hue, lightness + (furthest - lightness) * step / 100, saturation)
        shade = "#" + bytes(round(255 * channel) for channel in rgb).hex()
        if all(contrast(shade, each) >= CONTRAST for each in palette[:3]):
            break
    return shade


def palettes(theme: str, accent: str = "") -> tuple[Palette, Palette]:
    """The light one and the dark one."""
    _name, light, dark, _tokens = THEMES.get(theme, THEMES[DEFAULT])
    if not accent:
        return light, dark
    return light._replace(accent=readable_shade(accent, light)), dark._replace(
        accent=readable_shade(accent, dark)
    )


@lru_cache(maxsize=16)
def stylesheet(theme: str, accent: str) -> SafeString:
    """What differs from bookhall.css, which is the default theme. No typed text is in it."""
    if (theme, accent) == (DEFAULT, ""):
        return SafeString()
    light, dark = (
        "".join(f"--{name}:{colour};" for name, colour in each._asdict().items())
        + f"--on-accent:{each.raised}"
        for each in palettes(theme, accent)
    )
    tokens = THEMES.get(theme, THEMES[DEFAULT]).tokens
    return mark_safe(
        f"<style>:root{{{light};{tokens}}}"
        f"@media (prefers-color-scheme:dark){{:root{{{dark}}}}}</style>"
    )
