import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel
from auxo.shared.reports.figures import render


def svg_of(*draws, **layout):
    return render(Grid([Panel("", "x", "y", draw) for draw in draws], **layout), "svg").decode()


def test_the_nine_centiles_have_their_usual_names():
    names = " ".join(map(style.centile_name, 100 * ndtr(NINE_CENTILES_Z)))
    assert names == "0.4th 2nd 9th 25th 50th 75th 91st 98th 99.6th"


@given(st.text(), st.integers(6, 60))
def test_any_text_becomes_one_short_printable_line(text, width):
    line = style.plain(text, width).removeprefix("\N{ZERO WIDTH SPACE}")
    assert len(line) <= width
    assert line.replace("\N{NO-BREAK SPACE}", "").isprintable()


def test_long_ids_stay_apart():
    assert style.plain("a" * 50 + "1", 20) != style.plain("a" * 50 + "2", 20)


def test_a_number_on_an_axis_is_level_with_that_value():
    svg = svg_of(lambda axes: axes.plot([0, 1, 2], [1e7, 1.3e7, 1.8e7], "o"))
    dots = [float(y) for y in re.findall(r'<use [^>]* y="([\d.]+)"', svg)]
    labels = {text: float(y) for y, text in re.findall(r' y="([\d.]+)"[^>]*>(\d{8})<', svg)}
    heights = [labels[text] for text in ("10000000", "13000000", "18000000")]
    assert np.subtract(heights, dots) == pytest.approx([2.5] * 3, abs=1)  # half a digit's height


def test_the_axis_lines_meet_at_the_corner_of_the_panel():
    svg = svg_of(lambda axes: axes.plot([5, 6], [70, 80]))
    line = rf'M ([\d.]+) ([\d.]+)\s+L [\d.]+ [\d.]+\s+" style="fill: none; stroke: {style.MUTED}'
    upright_start, level_start = re.findall(line, svg)
    assert upright_start == level_start


def test_panels_can_share_their_scale():
    low, high = (lambda axes, top=top: axes.plot([0, top]) for top in (2, 800))
    assert [svg_of(low, high, same_y=same).count(">400<") for same in (False, True)] == [1, 2]


def test_a_sample_of_dots_says_so_and_stays_small():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    svg = svg_of(lambda axes: marks.dots(axes, x, y, style.INK, "Boys"))
    assert "Boys (a random 5,000)" in svg
    assert len(svg) < 200_000
