"""The interface of a kind of job. Its route, OpenAPI entry and command follow from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import pyarrow as pa
from marshmallow import Schema

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.options import Role
from auxo.shared.core.results import Output, R
from auxo.shared.jobs.schemas import schema_of
from auxo.shared.reports.views import Views

O = TypeVar("O")  # noqa: E741 - for options
P = TypeVar("P")
T = TypeVar("T")
CELL_KEY = "reference_by:"  # in front of a cell's text, among a task's sources


@dataclass(frozen=True)
class Task(Generic[O]):
    """All that a job works on. It holds no storage, so it runs in a worker or in-process."""

    cohort: Cohort
    options: O  # a named source is pinned, as in `clinic@3`
    sources: Mapping[str, object] = field(default_factory=dict)  # by the option that names each
    limits: Limits = field(default_factory=Limits)
    source_names: Mapping[str, str] = field(default_factory=dict)  # pinned, by the same keys
    _prepared: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def prepared(self, prepare: Callable[[Self], T]) -> T:
        """What `prepare` makes of this task, made once for its split, parts and combining."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self)
        made: T = self._prepared[prepare]
        return made

    def reference_in_cell(self, text: str) -> tuple[str, object] | None:
        """The pinned name and the reference that a cell of the `reference_column` stands for."""
        key = CELL_KEY + text
        return (self.source_names[key], self.sources[key]) if key in self.sources else None

    def source(self, option: str, shape: type[T], needed: str) -> T:
        """What `option` names. Unless it is a `shape`, the error says that it must be `needed`."""
        found = self.sources[option]
        if not isinstance(found, shape):
            raise InputError("wrong_source", f"`{option}` must be {needed}.", option=option)
        return found


@dataclass(frozen=True)
class Part:
    """A share of a job for any worker to take: at most a few seconds' work, if it can be cut."""

    spec: Any = None  # small, and plain JSON
    fits: int = 1  # counted against the limit

    @property
    def weight(self) -> int:
        """Its share of the progress."""
        return max(self.fits, 1)


@dataclass(frozen=True)
class Abridgement:
    """A table of a result that is stored without the cells that can be worked out again exactly.

    Each function takes any of its rows, and the short tables that are stored beside the result.
    """

    table: str
    shorten: Callable[[pa.Table, Mapping[str, pa.Table]], pa.Table]
    restore: Callable[[pa.Table, Mapping[str, pa.Table]], pa.Table]

    def shortened(self, output: Output[R]) -> Output[R]:
        return self._changed(output, self.shorten)

    def restored(self, output: Output[R]) -> Output[R]:
        return self._changed(output, self.restore)

    def _changed(self, output: Output[R], change: Callable[..., Any]) -> Output[R]:
        rows = change(getattr(output.result, self.table), output.tables)
        return Output(replace(output.result, **{self.table: rows}), output.tables)


class Kind(ABC, Generic[O, P, R]):
    """O holds the options, P is what one part gives, and R is the result."""

    name: ClassVar[str]
    summary: ClassVar[str]
    options: type[O]  # without `data`, `dataset` and the reading options
    example: ClassVar[Mapping[str, Any]] = {}  # options, for the OpenAPI description
    piece: type[P]
    result: type[R]
    immediate: ClassVar[bool] = False  # also answers at once, at /v1/{name}
    needs_data: ClassVar[bool] = True  # if not, the cohort may be empty
    serves_as: ClassVar[Role | None] = None  # if set, the result's `fitted` field is that thing
    abridgement: ClassVar[Abridgement | None] = None

    @property
    def schema(self) -> type[Schema]:
        shape: type = self.options
        return schema_of(shape)

    def reference_column(self, options: O) -> str | None:
        """The column, if any, whose cells name references. The job gets each that exists."""
        return None

    @abstractmethod
    def split(self, task: Task[O]) -> Sequence[Part]:
        """Runs at submission: it is quick, and raises InputError for all that is known by then."""

    @abstractmethod
    def run(self, task: Task[O], spec: Any) -> P:
        """One part. FitError or InputError fails the job, with that message."""

    @abstractmethod
    def combine(self, task: Task[O], pieces: Sequence[P]) -> Output[R]:
        """The pieces come in the order of the parts."""

    @abstractmethod
    def views(self, options: Mapping[str, Any]) -> Views[R]:
        """The tables, figures and report of a job with these options."""

    @abstractmethod
    def columns_used(self, task: Task[O]) -> set[str]:
        """Measures, and names of other columns, that the job reads beside id, sex and age."""
