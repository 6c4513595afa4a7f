"""Workbooks (xlsx, xls and ods): which sheets hold the data, and their cells."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, reduce
from itertools import islice
from typing import Any
from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.columns.conventions import with_roles
from auxo.shared.cohort.columns.dates import from_epoch
from auxo.shared.cohort.columns.layout import OF_A_CHILD, OF_SIZES, layout_of
from auxo.shared.cohort.formats.header_row import SAMPLE_ROWS, find_header_row, from_rows
from auxo.shared.cohort.formats.joins import column_for, describes_children
from auxo.shared.cohort.formats.text_table import TextTable, cell_text
from auxo.shared.cohort.options import ALL_SHEETS, Question, ReadError, ReadOptions, some_of
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice

XLS = b"\xd0\xcf\x11\xe0"
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_ODS_MEMBERS = ("mimetype", "content.xml", "META-INF/manifest.xml")
_FROM_1904 = re.compile(rb"""date1904=["'](1|true)|null-date [^>]*["']1904""")
_UNPACKED = "bytes once the sheets are unpacked"
_BYTES_PER_CELL = 32  # calamine fills the whole rectangle between a sheet's furthest cells
_ROW_OR_CELL = re.compile(
    rb"""<(?:\w+:)?(row|c)\b((?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)>(?:\s*<(?:\w+:)?v>(\d{1,9})<)?"""
)
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""")
_SHARED = re.compile(rb"""\st\s*=\s*["']s["']""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si\b")


@dataclass(frozen=True)
class Workbook:
    names: list[str]  # of its sheets
    visible: list[str]
    rows: Callable[[str], Iterator[list[str]]]  # of a sheet, from its first
    counts_from_1904: bool  # as Excel for the Mac did, and not from 1900


def is_workbook(members: Mapping[str, bytes]) -> bool:
    return "xl/workbook.xml" in members or members.get("mimetype", b"").startswith(_ODS)


def open_workbook(content: bytes | dict[str, bytes], limits: Limits) -> Workbook:
    """`content` is an xls file, or the files in the zip archive of any other, which it empties."""
    with _refusing_damage():
        if isinstance(content, bytes):
            return _open_xls(content, limits)
        return _open_archive(content, limits)


def read_workbook(book: Workbook, options: ReadOptions, limits: Limits) -> list[TextTable]:
    """The sheets of visits, and then any that describes their children."""
    if options.sheet not in (None, ALL_SHEETS, *book.names):
        message = f"There is no sheet {options.sheet}. The sheets are: {_listed(book.names)}."
        raise _ask_for_sheet("missing_sheet", message, book.names)
    named = [options.sheet] if options.sheet in book.names else []
    shown = list(dict.fromkeys([*named, *(book.visible or book.names)]))
    if len(book.names) < 2:
        return [_read_sheet(book, name, options, limits) for name in shown]
    tops = {name: _read_sheet(book, name, options, limits, SAMPLE_ROWS) for name in shown}
    parts = {name: layout_of(top.columns).offered for name, top in tops.items()}
    chosen = named or _likeliest(tops, parts, options)
    tables = [_read_sheet(book, name, options, limits) for name in chosen]
    if tables[1:] and not options.sheet and not _are_of_other_visits(tables):
        message = (
            f"The data could be on any of the sheets {_listed(chosen)}. "
            f"Name one as `sheet`, or `{ALL_SHEETS}` to read them together."
        )
        raise _ask_for_sheet("ambiguous_sheet", message, [*chosen, ALL_SHEETS])
    patients = [
        name
        for name in shown
        if parts[name] & OF_A_CHILD and describes_children(parts[name], parts[chosen[0]])
    ]
    tables += [_read_sheet(book, name, options, limits) for name in patients]
    read = [*chosen, *patients]
    if not options.sheet:
        message = f"Of the sheets {_listed(book.names)}, these were read: {_listed(read)}."
        tables[0] = tables[0].noting(Notice("sheet_chosen", f"{message} `sheet` can name another."))
    return [table.in_file(f"sheet {name}") for table, name in zip(tables, read, strict=True)]


def _likeliest(
    tops: dict[str, TextTable], parts: dict[str, set[str]], options: ReadOptions
) -> list[str]:
    """The sheets with sizes and the most headers that mean something, if they are alike."""
    scores = {
        name: (bool(own & OF_SIZES), len(own), 0 if own else len(tops[name].columns))
        for name, own in parts.items()
    }
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if options.sheet == ALL_SHEETS:
        return [name for name, score in scores.items() if score[0]] or best
    if any(parts[name] != parts[best[0]] for name in best):
        message = f"The data could be on any of the sheets {_listed(best)}. Name one as `sheet`."
        raise _ask_for_sheet("ambiguous_sheet", message, [*best, ALL_SHEETS])
    return best


def _are_of_other_visits(tables: list[TextTable]) -> bool:
    """Whether no visit is on two sheets, as it would be if one were a corrected copy of another."""
    visits = []
    for table in tables:
        time = pc.coalesce(column_for(table, "date"), column_for(table, "age"))
        own = pc.binary_join_element_wise(column_for(table, "id"), time, "|").drop_null().unique()
        if table.rows and not len(own):
            return False
        visits.append(own)
    return len(pa.concat_arrays(visits).unique()) == sum(map(len, visits))


def _ask_for_sheet(code: str, message: str, choices: list[str]) -> InputError:
    question = Question("sheet", None, "Which sheet holds the measurements?", choices)
    return ReadError.asking(code, message, [question])


def _listed(names: list[str]) -> str:
    return some_of(names, 30)


def _read_sheet(
    book: Workbook, name: str, options: ReadOptions, limits: Limits, most_rows: int | None = None
) -> TextTable:
    header = find_header_row(list(islice(book.rows(name), SAMPLE_ROWS)), options)
    table = from_rows(header, islice(book.rows(name), header.first_data_row, most_rows), limits)
    columns = with_roles(table.columns, options.columns)
    if book.counts_from_1904:
        surest = layout_of(columns).surest
        dates = [header for header, found in surest.items() if found.part.endswith("date")]
        columns = [from_epoch(c, date(1904, 1, 1)) if c.header in dates else c for c in columns]
    return replace(table, columns=columns)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file raises errors of many kinds
        message = f"The workbook is damaged, or protected by a password: {error}."
        raise InputError("invalid_workbook", message) from None


def _open_xls(data: bytes, limits: Limits) -> Workbook:
    """xlrd can load one sheet at a time and leave its rows ragged, which calamine cannot."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, logfile=io.StringIO(), on_demand=True, ragged_rows=True
    )
    size, sheets = 0, {}
    for name in book.sheet_names():
        sheet = sheets[name] = book.sheet_by_name(name)
        size += sheet.nrows * sheet.ncols * _BYTES_PER_CELL
        limits.check("max_body_bytes", size, _UNPACKED)
        values = (value for row in range(sheet.nrows) for value in sheet.row_values(row))
        size += sum(len(value) for value in values if isinstance(value, str))
        limits.check("max_body_bytes", size, _UNPACKED)

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_DATE and 1 <= cell.value < 100_000:
            return cell_text(xlrd.xldate_as_datetime(cell.value, book.datemode)) or ""
        return (
            cell_text(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value) or ""
        )

    def rows(name: str) -> Iterator[list[str]]:
        with _refusing_damage():
            for row in sheets[name].get_rows():
                yield [*map(text, row), *[""] * (sheets[name].ncols - len(row))]

    visible = [name for name, sheet in sheets.items() if not sheet.visibility]
    return Workbook(list(sheets), visible, rows, bool(book.datemode))


def _open_archive(members: dict[str, bytes], limits: Limits) -> Workbook:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    is_ods = "xl/workbook.xml" not in members
    from_1904 = bool(_FROM_1904.search(members["content.xml" if is_ods else "xl/workbook.xml"]))
    if is_ods:
        _OdsExtent(limits).check(members["content.xml"])
    else:
        _check_extent(members, limits)
    packed = _repack(members, is_ods)
    members.clear()
    book = CalamineWorkbook.from_filelike(packed)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]

    @lru_cache(maxsize=1)
    def load(name: str) -> Any:
        with _refusing_damage():
            return book.get_sheet_by_name(name, load_merged_cells=False)

    def rows(name: str) -> Iterator[list[str]]:
        sheet = load(name)
        for row in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
            texts = (c.value if isinstance(c, CellError) else cell_text(c) or "" for c in row)
            yield [*[""] * (sheet.end[1] + 1 - len(row)), *texts]

    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    return Workbook([each.name for each in sheets], visible, rows, from_1904)


def _repack(members: Mapping[str, bytes], is_ods: bool) -> io.BytesIO:
    """So that calamine sees only the bytes that were counted, and only as their own format."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            if name in _ODS_MEMBERS if is_ods else not name.lower().endswith((".bin", "mimetype")):
                archive.writestr(name, content)
    packed.seek(0)
    return packed


def _check_extent(members: Mapping[str, bytes], limits: Limits) -> None:
    """Refuse a small file that stands for a huge sheet: by far-flung cells or repeated strings."""
    shared = b"".join(xml for name, xml in members.items() if "sharedstrings" in name.lower())
    lengths = [len(item) for item in _SHARED_STRING.split(shared)[1:]]
    size = 0
    for xml in members.values():
        height = width = 0
        for row, column, string in _filled_cells(xml):
            height, width = max(height, row), max(width, column)
            size += lengths[string] if 0 <= string < len(lengths) else 0
        size += height * width * _BYTES_PER_CELL
        limits.check("max_body_bytes", size, _UNPACKED)


def _filled_cells(xml: bytes) -> Iterator[tuple[int, int, int]]:
    """Each one's row and column from 1, and the index of its shared string or -1."""
    row = column = 0
    for match in _ROW_OR_CELL.finditer(xml):
        tag, attributes, value = match.groups()
        place = _PLACE.search(attributes)
        if tag == b"row":
            row, column = int(place[2]) if place else row + 1, 0
            continue
        column = _column_number(place[1]) if place else column + 1
        if not attributes.endswith(b"/"):
            string = int(value) if value and _SHARED.search(attributes) else -1
            yield int(place[2]) if place else row, column, string


@lru_cache(maxsize=1024)
def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("@"), letters.upper(), 0)


@dataclass
class _OdsExtent:
    """The same check for ods, where one element can stand for many rows, cells or spaces."""

    limits: Limits
    size: int = 0  # of the text, and of the rectangles of earlier sheets
    row: int = 0  # the last that the current element stands for, here and below
    column: int = 0
    row_repeats: int = 1
    cell_repeats: int = 1
    height: int = 0
    width: int = 0

    def check(self, xml: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = lambda text: self._fill(len(text.strip()))
        parser.Parse(xml, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.size += self.height * self.width * _BYTES_PER_CELL
            self.row = self.column = self.height = self.width = 0
        elif tag == "table:table-row":
            self.row_repeats = abs(int(attributes.get("table:number-rows-repeated", 1)))
            self.row, self.column = self.row + self.row_repeats, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.cell_repeats = abs(int(attributes.get("table:number-columns-repeated", 1)))
            self.column += self.cell_repeats
            held = (len(v) + 1 for k, v in attributes.items() if "value" in k or "formula" in k)
            self._fill(sum(held))
        elif tag == "text:s":
            self._fill(abs(int(attributes.get("text:c", 1))))

    def _fill(self, characters: int) -> None:
        if characters:
            self.height, self.width = self.row, max(self.width, self.column)
            self.size += characters * self.row_repeats * self.cell_repeats
            size = self.size + self.height * self.width * _BYTES_PER_CELL
            self.limits.check("max_body_bytes", size, _UNPACKED)
