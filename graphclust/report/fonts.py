"""Fonts for the characters, such as Chinese ones, that Matplotlib's own font lacks."""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def add_fallback_fonts(figure: Figure) -> None:
    """Give each text in `figure` any installed fonts that it needs beside its own."""
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        own_font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        missing = {ord(character) for character in text.get_text() if character.isprintable()}
        missing -= own_font.get_charmap().keys()
        families = list(text.get_fontfamily())
        while missing and (found := _font_with(min(missing))) is not None:
            family, characters = found
            if family not in families:
                families.append(family)
            missing -= characters
        text.set_fontfamily(families)


def _font_with(character: int) -> tuple[str, frozenset[int]] | None:
    """Return the family and the characters of the first installed font that has `character`."""
    for path, characters in _installed_fonts().items():
        if character in characters:
            return _registered_family(path), characters
    return None


@cache
def _installed_fonts() -> dict[str, frozenset[int]]:
    """Return the characters of each font file. Matplotlib's own list misses recent ones."""
    fonts = {}
    for path in sorted(font_manager.findSystemFonts()):
        # Matplotlib's last resort has a box for every character.
        if Path(path).is_relative_to(matplotlib.get_data_path()):
            continue
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # Matplotlib cannot draw a font of fixed sizes, as most of those for emoji are.
        if font.scalable and font.num_fixed_sizes == 0:
            fonts[path] = frozenset(font.get_charmap())
    return fonts


@cache
def _registered_family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
