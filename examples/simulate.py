"""Writes the example cohorts in this folder. All of them are simulated: no child here is real."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from auxo.shared.references.builtin import builtin

COLUMNS = {
    "height": "height_cm",
    "weight": "weight_kg",
    "head_circumference": "head_circumference_cm",
}


def tracks(rng, ages):
    """One child's z-scores: a lasting level, a slow drift, and error in the measurement."""
    gaps = np.abs(ages[:, None] - ages)
    covariance = 0.55 + 0.44 * np.exp(-((gaps / 5) ** 2)) + 0.01 * np.eye(len(ages))
    return np.linalg.cholesky(covariance) @ rng.normal(size=len(ages))


def child(rng, id, ages, measures, mean=0.0, trend=0.0, sd=1.0):
    male = int(rng.random() < 0.5)
    rows = {"id": id, "sex": ("female", "male")[male], "age_years": ages.round(2)}
    build = tracks(rng, ages)
    for measure in measures:
        z = build if measure == "height" else 0.7 * build + 0.7 * tracks(rng, ages)
        lms = builtin("uk-who").lms(measure, male, rows["age_years"])
        rows[COLUMNS[measure]] = lms.value(mean + trend * ages + sd * z).round(1)
    return pd.DataFrame(rows)


def rare_disorders(rng, genes=None, children=45):
    """Each gene has a mean z at birth, a trend in SD a year, and an SD."""
    genes = genes or {"GENE1": (-1.0, -0.07, 1.15), "GENE2": (0.9, 0.0, 1.0)}
    rows = []
    for gene, truth in genes.items():
        for number in range(1, children + 1):
            ages = rng.uniform(0.1, 11) + np.cumsum(rng.uniform(0.3, 1.9, rng.integers(1, 4)))
            rows.append(child(rng, f"{gene}-{number}", ages, COLUMNS, *truth).assign(gene=gene))
    table = pd.concat(rows, ignore_index=True)
    return table[["gene", *table.columns[:-1]]]


def healthy(rng, children=120):
    visits = (np.linspace(1, 18, 12) + rng.uniform(-0.3, 0.3, 12) for _ in range(children))
    rows = [child(rng, f"H{n}", ages, ("height", "weight")) for n, ages in enumerate(visits, 1)]
    return pd.concat(rows, ignore_index=True)


def bone(rng, children=900):
    ages = rng.uniform(8, 17.99, (children, 1))
    rows = [child(rng, f"B{n}", age, ("height", "weight")) for n, age in enumerate(ages, 1)]
    table = pd.concat(rows, ignore_index=True)
    girl, bmi = table.sex == "female", table.weight_kg / (table.height_cm / 100) ** 2
    table["fat_percent"] = (4 + 6 * girl + bmi + rng.normal(0, 3, children)).clip(6).round(1)
    maturity = 1 / (1 + np.exp(-(table.age_years - 14 + 1.5 * girl) / 1.3))
    expected = 0.6 + 0.22 * maturity + 0.005 * table.weight_kg - 0.004 * table.fat_percent
    table["spine_bmd"] = (expected * (1 + rng.normal(0, 0.07, children))).round(3)
    return table


def write_fhir(rng, folder):
    """A bulk export of five children. The last loses half an SD a year from the age of five."""
    born, patients, observations = date(2015, 3, 1), [], []
    for number in range(1, 6):
        ages = np.arange(2.0, 10)
        rows = child(rng, number, ages, ["height"], -0.5 * (number == 5) * (ages - 5).clip(0))
        patient = {"id": f"simulated-{number}", "gender": rows.sex[0], "birthDate": str(born)}
        patients.append({"resourceType": "Patient"} | patient)
        observations += [
            {
                "resourceType": "Observation",
                "id": f"height-{number}-{age:.0f}",
                "status": "final",
                "code": {"coding": [{"system": "http://loinc.org", "code": "8302-2"}]},
                "subject": {"reference": f"Patient/{patient['id']}"},
                "effectiveDateTime": str(born + timedelta(365.25 * age)),
                "valueQuantity": {"value": cm, "system": "http://unitsofmeasure.org", "code": "cm"},
            }
            for age, cm in zip(ages, rows.height_cm, strict=True)
        ]
    folder.mkdir(exist_ok=True)
    for name, resources in {"Patient": patients, "Observation": observations}.items():
        (folder / f"{name}.ndjson").write_text("".join(f"{json.dumps(r)}\n" for r in resources))


if __name__ == "__main__":
    for name, make in {"cohort": rare_disorders, "healthy": healthy, "bone": bone}.items():
        make(np.random.default_rng(1)).to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)
    write_fhir(np.random.default_rng(1), Path(__file__).with_name("fhir"))
