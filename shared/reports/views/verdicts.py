"""The ranked list of children that screenings and assessments both report."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.wording import counted, p_in_words
from auxo.shared.reports.rows import MAX_ROWS
from auxo.shared.reports.views import Section

VERDICT_WORDS = {
    "unusual": "Needs a look",
    "remeasure": "Measure again",
    "usual": "Usual",
    None: "Not judged",
}
HEALTHY_WORDS = "built-in healthy children"
_MOST_NAMED = 5


def overview(children: pa.Table, which: str = "") -> str:
    """Who needs a look, from a table that has the most urgent first. `which` qualifies them."""
    counts = _counts(children)
    look, again = counts["unusual"], counts["remeasure"]
    everyone = f"{counted(len(children), 'child', 'children')} {which}".strip()
    named = _named(children.slice(0, look)), _named(children.slice(look, again))
    need = f"{look:,} need" if look > 1 else f"{look or 'none'} needs"
    text = f"Of {everyone}, {need} a closer look{named[0]}"
    text += f", and {again:,} should be measured again{named[1]}." if again else "."
    if counts[None]:
        text += f" {counted(counts[None], 'child', 'children')} could not be judged."
    return text


def ranked_sections(children: pa.Table, alpha: float, headers: Mapping[str, str]) -> list[Section]:
    """Those to look at, those not judged, and the rest. `headers` names the columns to show."""
    counts = _counts(children)
    flagged = counts["unusual"] + counts["remeasure"]
    advice = (
        f"The test is set to list about {100 * alpha:g}% of healthy children too, so a place here "
        "is a reason to look, and no diagnosis. The smaller the p-value, the rarer such growth is "
        "in healthy children."
    )
    lists = (
        ("Most urgent first", advice, children.slice(0, flagged)),
        ("Not judged", "", children.slice(flagged + counts["usual"])),
        ("Growing as usual", "", children.slice(flagged, counts["usual"])),
    )
    return [_section(heading, text, some, headers) for heading, text, some in lists if len(some)]


def _counts(children: pa.Table) -> dict[str | None, int]:
    found = pc.value_counts(children["verdict"]).to_pylist()
    return dict.fromkeys(VERDICT_WORDS, 0) | {one["values"]: one["counts"] for one in found}


def _named(children: pa.Table) -> str:
    if not 0 < len(children) <= _MOST_NAMED:
        return ""
    return f" ({', '.join(name[:40] for name in children['id'].to_pylist())})"


def _section(heading: str, text: str, children: pa.Table, headers: Mapping[str, str]) -> Section:
    if len(children) > MAX_ROWS:
        text += f" The first {MAX_ROWS} of {len(children):,} are listed; the result has them all."
    shown = children.slice(0, MAX_ROWS)
    columns = {header: shown[name] for name, header in headers.items()}
    columns["verdict"] = pa.array([VERDICT_WORDS[one] for one in shown["verdict"].to_pylist()])
    columns["p_value"] = pa.array(map(p_in_words, shown["p_value"].to_pylist()), pa.string())
    return Section(heading, text.strip(), tables=[pa.table(columns)])
