"""Every view of every kind, on the simulated examples with awkward names."""

import base64
import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from auxo.shared.cohort.read import read_frame
from auxo.shared.core.errors import NotFoundError
from auxo.shared.jobs.registry import all_kinds, kind_named
from auxo.shared.jobs.runner import run_job
from auxo.shared.reports.figures import render
from auxo.shared.reports.page import render_report
from auxo.shared.reports.printable import printable_chart
from auxo.shared.reports.tables import stream_parquet, to_csv
from auxo.shared.reports.views import Selection

ODD = "_<script>$x_{\x01身長=1+1../a" + "W" * 60
CHILD, OTHER_GROUP = ODD + "H1", "=1+1"


def example(name):
    frame = pd.read_csv(Path(__file__).parents[2] / "examples" / f"{name}.csv")
    return frame.assign(id=ODD + frame["id"]).drop(columns="head_circumference_cm", errors="ignore")


def boys():
    """Their heights, and one row that cannot be used."""
    frame = example("healthy").query("sex == 'male'").drop(columns="weight_kg")
    return pd.concat([frame, frame.tail(1).assign(age_years=None)])


def run(kind, frame, **options):
    return run_job(kind, read_frame(frame), **options)


def by_gene():
    frame = example("cohort").drop(columns="weight_kg")
    return frame.replace({"GENE1": ODD, "GENE2": OTHER_GROUP})


def bone():
    frame = example("bone").query("sex == 'male'").rename(columns={"spine_bmd": "$x_{"})
    return frame.assign(site=[(ODD, OTHER_GROUP)[row % 2] for row in range(len(frame))])


def adult():
    return boys().head(1).assign(age_years=60)


JOBS = {
    "z-scores": lambda: run("z-scores", boys()),
    "assessments": lambda: run("assessments", boys().head(24)),
    "cleaning": lambda: run("cleaning", boys()),
    "chart": lambda: run("chart", by_gene(), group_by="gene"),
    "lms": lambda: run("chart", boys(), method="lms"),
    "model": lambda: run("model", boys(), model="lme"),
    "predictions": lambda: run("predictions", boys(), model=done("model"), ages_years=[9, 60]),
    "comparison": lambda: run(
        "comparison", boys(), models=[{"type": "lme", "name": "_hidden"}], scenarios=["forward"]
    ),
    "standard": lambda: run("standard", boys()),
    "screenings": lambda: run("screenings", boys().head(24), standard=done("standard")),
    "norm": lambda: run("norm", bone(), outcome="$x_{", strata=["sex", "site"]),
}
WITHOUT_ANSWERS = {
    "no chart": lambda: run("chart", boys().head(20).assign(gene=ODD), group_by="gene"),
    "no prediction": lambda: run("predictions", adult(), model=done("model"), ages_years=[61]),
    "no verdict": lambda: run("screenings", adult(), standard=done("standard")),
}


@cache
def done(job):
    return (JOBS | WITHOUT_ANSWERS)[job]()


def views_of(job):
    made = done(job).result.provenance
    return kind_named(made.kind).views(made.options)


def answers(job, views, selection):
    """Those of the views that do not refuse the selection."""
    found = {}
    for name, view in views.items():
        try:
            found[name] = view(done(job), selection)
        except NotFoundError:
            continue
    return found


def words(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_every_kind_is_here():
    assert {kind.name for kind in all_kinds()} <= set(JOBS)


@pytest.mark.parametrize("job", JOBS | WITHOUT_ANSWERS)
def test_users_text_stays_text_in_the_report_and_tables(job):
    views = views_of(job)
    page = render_report(views, done(job), Selection())
    assert not re.search("<script|\x01", page)
    prose = " ".join(re.findall("<(?:p|h2)[ >].*", page))
    assert not re.search(r"`|job_[0-9a-f]|sha256:", prose)
    assert '<p class="answer">' in page.partition("<h2>")[0]
    images = re.findall(r"base64,([^\"]+)", page)
    assert bool(images) == (job in JOBS)
    assert all(words(base64.b64decode(image)).strip() for image in images)
    for view in views.tables.values():
        table = view(done(job), Selection())
        assert not re.search(b'(^|,|\n)"?=', to_csv(table))
        assert b"".join(stream_parquet([table]))


@pytest.mark.parametrize("job", JOBS | WITHOUT_ANSWERS)
def test_every_figure_is_drawn_unless_there_is_nothing_to_draw(job):
    figures = views_of(job).figures
    drawings = answers(job, figures, Selection())
    assert set(drawings) == (set(figures) if job in JOBS else set())
    for drawing in drawings.values():
        assert len(max(words(render(drawing, "svg")).split(), key=len)) < 70


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "selection",
    [Selection(group="none"), Selection(id="none"), Selection(id=""), Selection(measure="bmi")],
    ids=str,
)
def test_what_a_result_lacks_is_not_found(job, selection):
    views = views_of(job)
    for kind_of_view in (views.tables, views.figures, {"report": views.report}):
        assert not answers(job, kind_of_view, selection)


@pytest.mark.parametrize("job", sorted(set(JOBS) - {"chart"}))
def test_a_result_of_boys_has_no_girls(job):
    views = views_of(job)
    for kind_of_view in (views.tables, views.figures, {"report": views.report}):
        assert not answers(job, kind_of_view, Selection(sex="female"))
        assert len(answers(job, kind_of_view, Selection(sex="male"))) == len(kind_of_view)


@pytest.mark.parametrize("job", JOBS | WITHOUT_ANSWERS)
@pytest.mark.parametrize(("column", "wanted"), [("id", CHILD), ("group", ODD)], ids=["id", "group"])
def test_a_child_or_group_never_brings_the_rows_of_others(job, column, wanted):
    views, selection = views_of(job), Selection(**{column: wanted})
    tables = list(answers(job, views.tables, selection).values())
    assert all(set(table[column].to_pylist()) <= {wanted} for table in tables)
    for section in answers(job, {"report": views.report}, selection).get("report", []):
        listed = [table for table in section.tables if column in table.column_names]
        assert all(set(table[column].to_pylist()) <= {wanted} for table in listed)


@pytest.mark.parametrize("job", ["z-scores", "predictions", "comparison", "screenings"])
def test_the_report_of_one_child_names_nobody_else(job):
    table = next(iter(answers(job, views_of(job).tables, Selection(id=CHILD)).values()))
    child = table["id"][0].as_py()
    page = render_report(views_of(job), done(job), Selection(id=child))
    assert set(re.findall(r"WH\d+", page)) == {"WH1"}


@pytest.mark.parametrize(
    ("job", "figure", "text"),
    [("comparison", "errors", "_hidden"), ("chart", "chart", "$x_{")],
)
def test_names_reach_the_figure_in_every_format(job, figure, text, recwarn):
    drawing = views_of(job).figures[figure](done(job), Selection(sex="male"))
    assert text in words(render(drawing, "svg"))
    assert render(drawing, "png").startswith(b"\x89PNG")
    assert render(drawing, "pdf").startswith(b"%PDF")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_the_printable_chart_takes_any_names():
    child = read_frame(boys().head(3))
    drawing = printable_chart(done("chart").result.fitted, "height", "male", ODD, child, ODD)
    assert words(render(drawing, "svg")).count("<script>$x_{") == 3
