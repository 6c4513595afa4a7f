"""gunicorn's memory while it reads an upload of each format at the default limits.

All data are simulated. `UPLOADS=xlsx,parquet` sends only those.
"""

import gzip
import io
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import requests

from auxo.shared.core.limits import Limits
from benchmarks.caller import Caller, serving
from benchmarks.isolation import gunicorn_memory
from benchmarks.measure import Figure
from benchmarks.scale import as_csv, visits
from tests.cohort import simulate
from tests.cohort.reading import workbook
from tests.servers import KEYS

MOST_BYTES, MOST_ROWS = Limits().max_body_bytes - 2**16, Limits().max_rows
_PATIENT = '{"resourceType":"Patient","id":"p%d","gender":"female","birthDate":"2005-01-01"}'
_OBSERVATION = (
    '{"resourceType":"Observation","id":"%036d","status":"final","code":{"coding":[{"system":'
    '"http://loinc.org","code":"%s"}]},"subject":{"reference":"Patient/p%d"},"effectiveDateTime":'
    '"%d-03-01T09:00:00+01:00","valueQuantity":{"value":%.2f,"unit":"%s"},"note":[{"text":"%s"}]}'
)


def figures() -> Iterator[Figure]:
    """One service takes them all, so that what an upload leaves behind counts against the next."""
    with serving(workers=1) as caller:
        for name in os.environ.get("UPLOADS", ",".join(UPLOADS)).split(","):
            yield from gunicorn_memory(caller, partial(_upload, name))


def _upload(name: str, caller: Caller) -> dict[str, Callable[[], object]]:
    files = UPLOADS[name]()
    what = f"uploading {sum(map(len, files)) / 2**20:.0f} MB, {name.replace('_', ' ')}"
    return {what: partial(_send, caller, files)}


def _send(caller: Caller, files: list[bytes]) -> None:
    """A refusal is an error here: each of these is within the limits."""
    body = {"files": [("file", each) for each in files]} if files[1:] else {"data": files[0]}
    headers = {"Authorization": f"Bearer {KEYS['ada']}"}
    answer = requests.post(f"{caller.service.url}/v1/datasets", headers=headers, **body)
    assert answer.ok, answer.text
    assert answer.json()["rows"] > 50_000


@cache
def _visits() -> pd.DataFrame:
    return visits(MOST_ROWS)


def _cut(lines: bytes, size: int = MOST_BYTES) -> bytes:
    return lines[: lines.rindex(b"\n", 0, size) + 1]


@cache
def _full_csv() -> bytes:
    """The most rows and the most bytes at once."""
    return _cut(as_csv(_visits().assign(clinic="Klinik på Nørre Allé")))


def _long_csv() -> bytes:
    """A row for each size, with dates and units, in no order."""
    days = "date32[pyarrow]"
    frame = simulate.visits(MOST_ROWS // 20, 10).astype({"birth_date": days, "date": days})
    frame = frame.rename(columns={"height_cm": "height", "weight_kg": "weight"})
    frame = frame.melt(["id", "sex", "birth_date", "date"], ["height", "weight"], "measure")
    frame["unit"] = np.where(frame.measure == "height", "cm", "kg")
    return _cut(as_csv(frame.sample(frac=1, random_state=0)).replace(b'"', b""))


def _wide_csv() -> bytes:
    """The most columns and the most cells."""
    header, *rows = as_csv(_visits()[:53_600]).splitlines()
    header += b"".join(b",item%d" % number for number in range(994))
    return _cut(b"\n".join([header, *(row + b",none" * 994 for row in rows), b""]))


def _ragged_csv() -> bytes:
    """With a short last row, so that the csv module reads it, and with decimal commas."""
    text = as_csv(_visits()).replace(b",", b";").replace(b".", b",")
    return _cut(text, len(text) - 1) + b"c0;M\n"


def _json_array() -> bytes:
    """As Python writes it, with NaN for a missing number."""
    rows = _visits()[:3_600_000].drop(columns="head_circumference_cm").assign(weight_kg=np.nan)
    lines = rows.to_json(orient="records", lines=True).encode().replace(b"null", b"NaN")
    return b"[%b]" % _cut(lines)[:-1].replace(b"\n", b",")


def _resources(padding: int) -> Iterator[str]:
    """Nearly the most resources, padded to nearly the most bytes."""
    note = 'Said \\"hello\\"'.ljust(padding)
    for child in range(22_700):
        yield _PATIENT % child
        for visit in range(10):
            number, year, more = 20 * child + 2 * visit, 2007 + visit, child % 997 / 200
            yield _OBSERVATION % (number, "8302-2", child, year, 85 + 7 * visit + more, "cm", note)
            weight_kg = 11 + 3 * visit + more
            yield _OBSERVATION % (number + 1, "29463-7", child, year, weight_kg, "kg", note)


def _bundle() -> bytes:
    entry = '{"fullUrl":"urn:uuid:%036d","resource":%s,"search":{"mode":"match"}}'
    entries = ",".join(entry % each for each in enumerate(_resources(padding=170)))
    return f'{{"resourceType":"Bundle","type":"searchset","entry":[{entries}]}}'.encode()


def _xlsx() -> bytes:
    """A full sheet, with nearly the most cells."""
    frame = _visits()[: 2**20 - 1]
    rows = zip(range(len(frame)), *(frame[name].tolist() for name in list(frame)[1:]), strict=True)
    text, number = '<c t="inlineStr"><is><t>%s</t></is></c>', '<c s="0"><v>%s</v></c>'
    row = f"<row>{text * 2}{number * 4}<c><v>1</v></c></row>"
    sheet = "".join([f"<row>{text * 7}</row>" % (*frame, "wave"), *(row % each for each in rows)])
    book = zipfile.ZipFile(io.BytesIO(workbook(Data=[["sex"]])))
    members = {name: book.read(name) for name in book.namelist()}
    members["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{sheet}</sheetData></worksheet>"
    return _zipped(members.items(), zipfile.ZIP_DEFLATED)


def _zipped(members: Iterable[tuple[str, bytes | str]], method: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return packed.getvalue()


def _parquet() -> bytes:
    """Unrounded numbers, which take twice the room as text."""
    frame = _visits().copy()
    frame.iloc[:, 3:] *= np.random.default_rng(0).uniform(1, 1.001, (len(frame), 3))
    return frame.to_parquet(compression=None)


def _sas_transport() -> bytes:
    """The same rows over and over, under a header that counts them all."""
    frame = _visits()[:10_000].assign(id=lambda rows: rows.id.str.zfill(8), sex="female  ")
    with tempfile.TemporaryDirectory() as folder:
        pyreadstat.write_xport(frame, f"{folder}/data", file_format_version=8)
        data = Path(folder, "data").read_bytes()
    start = data.index(frame.id[0].encode())
    header = data[:start].replace(b"%15d" % len(frame), b"%15d" % MOST_ROWS)
    return header + data[start:] * (MOST_ROWS // len(frame))


def _joined() -> list[bytes]:
    """Four files of visits, and one of patients."""
    frame = _visits()[: MOST_ROWS * 9 // 10]
    patients = frame[["id", "sex"]].drop_duplicates().assign(gestation=39, clinic="North clinic")
    parts = np.array_split(np.arange(len(frame)), 4)
    rest = frame.drop(columns="sex").assign(visit="routine check")
    return [as_csv(patients), *(as_csv(rest.iloc[part]) for part in parts)]


UPLOADS: dict[str, Callable[[], list[bytes]]] = {
    "csv": lambda: [_full_csv()],
    "long_csv": lambda: [_long_csv()],
    "wide_csv": lambda: [_wide_csv()],
    "ragged_csv": lambda: [_ragged_csv()],
    "gzip": lambda: [gzip.compress(_full_csv(), compresslevel=0)],
    "zip": lambda: [_zipped([("visits.csv", _full_csv())], zipfile.ZIP_STORED)],
    "joined_files": _joined,
    "json_array": lambda: [_json_array()],
    "fhir_ndjson": lambda: ["\n".join(_resources(padding=265)).encode()],
    "fhir_bundle": lambda: [_bundle()],
    "xlsx": lambda: [_xlsx()],
    "parquet": lambda: [_parquet()],
    "sas_transport": lambda: [_sas_transport()],
}
