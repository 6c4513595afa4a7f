"""Colours and labels that all figures share."""

from auxo.shared.cohort.cohort import UNITS, Measure, Sex

INK, MUTED, GRID, ALERT = "#1f2933", "#7b8794", "#e4e7eb", "#c2410c"
SEX_COLOURS: dict[Sex, str] = {"female": "#c8453b", "male": "#128a96"}
SERIES_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
MEASURE_NAMES: dict[Measure, str] = {
    "height": "Height",
    "weight": "Weight",
    "bmi": "BMI",
    "head_circumference": "Head circumference",
}


def axis_label(measure: Measure) -> str:
    return f"{MEASURE_NAMES[measure]} ({UNITS[measure]})"
