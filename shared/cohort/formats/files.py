"""The bytes of files as tables of text. A file's format is told from its content."""

import codecs
import gc
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import IO

import pyarrow as pa

from auxo.shared.cohort.formats import fhir
from auxo.shared.cohort.formats.columnar import read_parquet, read_statistical, statistical_format
from auxo.shared.cohort.formats.delimited import delimited_rows, read_delimited
from auxo.shared.cohort.formats.documents import read_json, without_nan
from auxo.shared.cohort.formats.fhir_export import ResourceFile
from auxo.shared.cohort.formats.text_table import TextTable, check_share, check_size
from auxo.shared.cohort.formats.workbook import XLS, is_workbook, open_workbook, read_workbook
from auxo.shared.cohort.options import DEFAULTS, LIMITS, ReadError, ReadOptions
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import LimitError, Limits

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
# Of files that can unpack to far more than their size: the last are Stata's, SPSS's and SAS's.
PACKED_STARTS = (_GZIP, _ZIP, _PARQUET, XLS, b"<sta", b"$FL2", b"$FL3", bytes(4))
_JSON = re.compile(rb"""\s*(\{\s*["'}]|\[\s*[\[\]{]|(//|/\*)[^\n]*\n\s*[\[{])""")
_OTHER_FORMATS = {
    b"%PDF": "a PDF file",
    b"<": "XML or HTML",
    b"MSH|": "an HL7 version 2 message",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"RDX": "a file of R's",
    b"X\n\0\0": "a file of R's",
    _GZIP: "packed too many times",
    _ZIP: "an archive inside an archive",
}
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CHUNK_BYTES = 2**20
_MANY_RESOURCES = 100_000
_LONGEST_NAME = 200


@dataclass
class UnpackedFile:
    name: str | None
    content: bytes | dict[str, bytes]  # or the members of a workbook's archive

    def release(self) -> bytes:
        """Hand the bytes over, so that their reader can free them."""
        content, self.content = self.content, b""
        assert isinstance(content, bytes)
        return content


def read_tables(
    files: list[bytes], options: ReadOptions, limits: Limits, names: Sequence[str] = ()
) -> list[TextTable]:
    """The files' tables in order, and after them one for all FHIR resources together.

    It empties `files`, so that each can be freed once it has been unpacked or read.
    """
    limits.check("max_body_bytes", sum(map(len, files)), "bytes")
    unpacker, faults = _Unpacker(limits), list[InputError]()
    tables, resources, rows = list[TextTable](), list[ResourceFile](), 0
    count = len(files)
    for number, given in zip_longest(range(1, count + 1), names[:count]):
        name = _printable(given) if given else f"file {number}" if count > 1 else None
        unpacked = []
        with _naming(name, faults):
            unpacked = unpacker.files(files.pop(0), name)
        while unpacked:
            file = unpacked.pop(0)
            with _naming(file.name, faults):
                found = _read(file, options, limits)
                if isinstance(found, ResourceFile):
                    resources.append(found)
                    del found  # or the last file would outlive its reading
                    continue
                tables += [table.in_file(file.name) for table in found]
                rows += sum(table.rows for table in found)
                limits.check("max_rows", rows, "rows")
    if resources:
        with _naming(None, faults):
            tables.append(fhir.read_resources(resources, options, limits))
            if tables[-1].rows > _MANY_RESOURCES:
                gc.collect()  # Python's spare tuples would keep much of the freed memory in use
    if faults:
        raise ReadError.of(faults)
    return tables or [TextTable.of([], [], None)]


def read_sheets(
    data: bytes, limits: Limits = LIMITS, max_rows: int = 200_000
) -> dict[str, list[list[str]]]:
    """The cells of any file as trimmed text, from its first line, with titles and blank rows.

    They are by the name of each visible sheet, or of each file in an archive; else under "".
    """
    limits.check("max_body_bytes", len(data), "bytes")
    limits = replace(limits, max_rows=min(max_rows, limits.max_rows or max_rows))
    sheets = {}
    for file in _Unpacker(limits).files(data, None):
        for name, found in _raw_rows(file, limits):
            rows, width = [], 0
            for row in found:
                rows.append([cell.strip() for cell in row])
                width = max(width, len(row))
                check_size(len(rows), width, limits)
            sheets[name] = [row + [""] * (width - len(row)) for row in rows]
    return sheets


def _raw_rows(file: UnpackedFile, limits: Limits) -> Iterator[tuple[str, Iterator[list[str]]]]:
    content = file.content
    if isinstance(content, dict) or content.startswith(XLS):
        book = open_workbook(content, limits)
        yield from ((name, book.rows(name)) for name in book.visible)
    elif not _is_columnar(content) and not _JSON.match(text := _as_utf8(content, None, limits)):
        yield file.name or "", delimited_rows(text)
    elif isinstance(found := _read(file, DEFAULTS, limits), ResourceFile):
        raise InputError("unsupported_format", "This is FHIR, where a table is needed.")
    else:
        columns = ([c.header, *c.raw.fill_null("").to_pylist()] for c in found[0].columns)
        yield file.name or "", map(list, zip(*columns, strict=True))


@contextmanager
def _naming(name: str | None, faults: list[InputError]) -> Iterator[None]:
    """Note a file's fault under its name, and go on to the next. A limit stops all at once."""
    try:
        yield
    except InputError as error:
        error.message = f"{name}: {error.message}" if name else error.message
        if isinstance(error, LimitError):
            raise
        faults.append(ReadError.like(error, file=name) if name else error)


def _printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))[-_LONGEST_NAME:]


def _read(
    file: UnpackedFile, options: ReadOptions, limits: Limits
) -> list[TextTable] | ResourceFile:
    if isinstance(file.content, dict) or file.content.startswith(XLS):
        return read_workbook(open_workbook(file.content, limits), options, limits)
    if _is_columnar(file.content):
        read = read_parquet if file.content.startswith(_PARQUET) else read_statistical
        return [read(file.release(), options.decimal_mark, limits).numbered()]
    file.content = _as_utf8(file.release(), options.encoding, limits)
    if not _JSON.match(file.content):
        return [read_delimited(file.release(), options, limits)]
    found = read_json(without_nan(file.release()), file.name, options.decimal_mark, limits)
    return found if isinstance(found, ResourceFile) else [found]


def _is_columnar(content: bytes) -> bool:
    return content.startswith(_PARQUET) or statistical_format(content) is not None


def _as_utf8(data: bytes, encoding: str | None, limits: Limits) -> bytes:
    """UTF-8 is left as it is, since recoding takes up to eight times a file's size in memory."""
    for start, what in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise _unsupported(what)
    if encoding not in (None, "utf-8") or not _is_utf8(data):
        from charset_normalizer import from_bytes

        check_share(len(data), "bytes in a text file that is not UTF-8", 3, limits)
        choices = [encoding] if encoding else _ENCODINGS
        matches = from_bytes(data, cp_isolation=choices, threshold=100, preemptive_behaviour=False)
        if not matches:
            message = "The file is not text in a known encoding. Name its `encoding`."
            raise InputError("unknown_encoding", message, option="encoding")
        data = str(matches[0]).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\0", b"") if b"\0" in data else data  # some exports pad with NUL


def _is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    ends = pa.array([0, len(data)]).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _unsupported(what: str) -> InputError:
    message = (
        f"This is {what}. Auxo reads CSV, xlsx, xls, ods, JSON, JSON Lines, Parquet, Stata, SAS, "
        "SPSS and FHIR JSON."
    )
    return InputError("unsupported_format", message)


@dataclass
class _Unpacker:
    """Counts what all the archives of one upload unpack to, and stops at the limit."""

    limits: Limits
    size: int = 0

    def files(self, data: bytes, name: str | None, nested: bool = False) -> list[UnpackedFile]:
        try:
            if data.startswith(_GZIP):
                data = self._drain(gzip.GzipFile(fileobj=io.BytesIO(data)))
            if not data.startswith(_ZIP):
                return [UnpackedFile(name, data)]
            members = self._unzip(data)
        except _DAMAGE as error:
            message = f"The archive is damaged or encrypted: {error}."
            raise InputError("invalid_archive", message) from None
        if is_workbook(members):
            return [UnpackedFile(name, members)]
        if "mimetype" in members or "[Content_Types].xml" in members:
            raise _unsupported("an office document of another kind")
        if nested:
            return [UnpackedFile(name, data)]
        visible = (member for member in members if not re.search(r"(^|/)\.|/$", member))
        return [f for each in visible for f in self.files(members[each], _printable(each), True)]

    def _unzip(self, data: bytes) -> dict[str, bytes]:
        archive = zipfile.ZipFile(io.BytesIO(data))
        entries = archive.infolist()
        self._check(self.size + sum(entry.file_size for entry in entries))
        if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in entries):
            raise _unsupported("a zip archive with unusual compression")
        return {entry.filename: self._drain(archive.open(entry)) for entry in entries}

    def _drain(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        unpacked = io.BytesIO()
        while chunk := stream.read(_CHUNK_BYTES):
            self.size += len(chunk)
            self._check(self.size)
            unpacked.write(chunk)
        return unpacked.getvalue()

    def _check(self, size: int) -> None:
        self.limits.check("max_body_bytes", size, "bytes once unpacked")
