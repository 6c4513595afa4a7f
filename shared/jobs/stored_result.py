"""A job's stored result, and its views. Each view reads only the pages that it needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from auxo.shared.core import archive, codec
from auxo.shared.core.archive import Archive, FieldPath, Wanted
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind
from auxo.shared.reports.figures import render
from auxo.shared.reports.page import render_report
from auxo.shared.reports.rows import StoredTable
from auxo.shared.reports.views import Selection, Views

T = TypeVar("T")


@dataclass(frozen=True)
class ViewRequest:
    """A `file` is a table in a format of its own. `format` is a figure's."""

    form: Literal["result", "table", "file", "figure", "report"]
    name: str = ""
    selection: Selection = field(default_factory=Selection)
    format: str = ""
    label: str | None = None
    source_labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RenderedView:
    """A view that a worker made, as it is stored: a table, or the bytes of any other."""

    table: pa.Table
    body: NDArray[np.uint8]


def outputs_of(kind: Kind[Any, Any, Any], output: Output[Any]) -> dict[str, bytes]:
    """The blobs that a succeeded job keeps, by name."""
    fitted = {"fitted": archive.pack(output.result.fitted)} if kind.serves_as else {}
    stored = kind.abridgement.shortened(output) if kind.abridgement else output
    return {"result": archive.pack(stored)} | fitted


def output_shape(kind: Kind[Any, Any, Any]) -> Any:
    return Output[kind.result]  # type: ignore[name-defined]


def migrated(kind: Kind[Any, Any, Any], stored: Archive) -> Output[Any]:
    """A result of format 1, as this format has it."""
    output: Output[Any] = stored.load(output_shape(kind))
    provenance = replace(output.result.provenance, format=codec.FORMAT)
    return replace(output, result=replace(output.result, provenance=provenance))


@dataclass(frozen=True)
class StoredResult:
    kind: Kind[Any, Any, Any]
    stored: Archive

    def memory_bytes(self, request: ViewRequest) -> int:
        """About how much of the result the view holds at once."""
        if not self.stored.is_paged or self.is_streamed(request):
            return self.stored.streaming_bytes()
        return self.stored.memory_bytes(self._wanted(request.selection), self._unread(request))

    def is_streamed(self, request: ViewRequest) -> bool:
        """Whether the view is made from one stored page at a time, however long it is."""
        if request.form == "table" and self.stored.is_paged:
            return isinstance(self._views.tables.get(request.name), StoredTable)
        return request.form in ("result", "file") and self.stored.is_paged

    def table(self, request: ViewRequest) -> Iterator[pa.Table]:
        """Its rows, in at least one page."""
        view = choose(self._views.tables, request.name)
        if isinstance(view, StoredTable):
            return self._selected_pages(view, request.selection)
        return iter([view(self._output(request), request.selection)])

    def body(self, request: ViewRequest) -> Iterator[bytes]:
        """The bytes of any view but a table."""
        if request.form == "result":
            yield from codec.stream_json(self._streamed_result())
        elif request.form == "file":
            file = choose(self._views.files, request.name)
            for rows in self._selected_pages(StoredTable(file.table), request.selection):
                yield from file.write(self._head.result, rows)
        elif request.form == "figure":
            figure = choose(self._views.figures, request.name)
            yield render(figure(self._output(request), request.selection), request.format)
        else:
            labels = request.label, request.source_labels
            page = render_report(self._views, self._output(request), request.selection, *labels)
            yield page.encode()

    def rendered(self, request: ViewRequest) -> RenderedView:
        if request.form == "table":
            return RenderedView(pa.concat_tables(self.table(request)), np.zeros(0, np.uint8))
        return RenderedView(pa.table({}), np.frombuffer(b"".join(self.body(request)), np.uint8))

    @cached_property
    def _paged(self) -> Archive:
        if self.stored.is_paged:
            return self.stored
        return Archive.of(archive.pack(migrated(self.kind, self.stored)))

    @cached_property
    def _views(self) -> Views[Any]:
        return self.kind.views(self._paged.head["result"]["provenance"]["options"])

    @cached_property
    def _head(self) -> Output[Any]:
        """Without its long tables and lists."""
        head: Output[Any] = self._paged.load(output_shape(self.kind), skip=self._paged.paths)
        return head

    def _output(self, request: ViewRequest) -> Output[Any]:
        wanted = self._wanted(request.selection)
        output: Output[Any] = self._paged.load(
            output_shape(self.kind), wanted, self._unread(request)
        )
        return self.kind.abridgement.restored(output) if self.kind.abridgement else output

    def _streamed_result(self) -> dict[str, Any]:
        result: dict[str, Any] = self._paged.streamed()["result"]
        if short := self.kind.abridgement:
            beside = self._paged.head["tables"]
            result[short.table] = (short.restore(page, beside) for page in result[short.table])
        return result

    def _wanted(self, selection: Selection) -> Wanted:
        """Kinds that answer at once treat each child alone, so one's view needs no other."""
        keys = {"group": selection.group, "id": selection.id if self.kind.immediate else None}
        return {key: [value] for key, value in keys.items() if value is not None}

    def _unread(self, request: ViewRequest) -> list[FieldPath]:
        """The long tables whose digests stand in for them."""
        if request.form == "table" or request.selection.id is not None:
            return []
        beside = self._paged.head["tables"]
        return [self._path(name) for name, short in self._views.digests.items() if short in beside]

    def _path(self, table: str) -> FieldPath:
        return ("tables" if table in self._paged.head["tables"] else "result", table)

    def _selected_pages(self, view: StoredTable, selection: Selection) -> Iterator[pa.Table]:
        refusal, found = None, False
        for page in self._paged.pages_of(self._path(view.name), self._wanted(selection)):
            try:
                rows = view(Output(self._head.result, {view.name: page}), selection)
            except NotFoundError as error:
                refusal = error
            else:
                found = True
                yield rows
        if refusal and not found:
            raise refusal


def choose(choices: Mapping[str, T], name: str) -> T:
    if name not in choices:
        raise NotFoundError("not_found", f"The choices here are: {', '.join(choices) or 'none'}.")
    return choices[name]
