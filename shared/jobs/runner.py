"""The steps of a job, the same on a worker, in an immediate call and in-process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypeAlias

from marshmallow import Schema, ValidationError

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.core import codec
from auxo.shared.core.errors import AuxoError, InputError, InputErrors, NotFoundError
from auxo.shared.core.limits import Limits
from auxo.shared.core.results import Output, Provenance, R
from auxo.shared.jobs.kind import Kind, P, Part, Task
from auxo.shared.jobs.options import Named
from auxo.shared.jobs.registry import kind_named
from auxo.shared.jobs.sources import BUILTIN, TABLE, Source

VERSION = version("auxo")
Finder: TypeAlias = Callable[[str], Source]  # raises NotFoundError


@dataclass(frozen=True)
class Order:
    """A job's checked options, and its own copy of each source that they name."""

    options: dict[str, Any]
    sources: dict[str, Source]

    def task(self, cohort: Cohort, limits: Limits) -> Task:
        values = {option: source.value for option, source in self.sources.items()}
        return Task(cohort, self.options, values, limits)


def take_order(kind: Kind[P, R], request: Mapping[str, Any], find: Finder) -> Order:
    options = load_options(kind.options, request)
    sources = {
        option: _find_source(option, options[option], field, find)
        for option, field in fields_of(kind.options).items()
        if isinstance(field, Named) and options.get(option) is not None
    }
    return Order(options | {option: source.name for option, source in sources.items()}, sources)


def load_options(schema: type[Schema], request: Mapping[str, Any]) -> dict[str, Any]:
    try:
        options: dict[str, Any] = _schema(schema).load(request)
    except ValidationError as error:
        raise InputErrors.of(list(_faults(error.messages, ()))) from error
    return options


def fields_of(schema: type[Schema]) -> Mapping[str, Any]:
    return _schema(schema).fields


def plan(kind: Kind[P, R], task: Task) -> Sequence[Part]:
    parts = kind.split(task)
    task.limits.check("max_fits", sum(part.fits for part in parts), "fits in one job")
    return parts


def finish(kind: Kind[P, R], task: Task, pieces: Sequence[P]) -> Output[R]:
    output = kind.combine(task, pieces)
    options = dict(task.options)
    result = replace(
        output.result,
        notices=[*task.cohort.notices, *output.result.notices],
        unused_columns=task.cohort.unused(kind.columns_used(task)),
        provenance=Provenance(
            kind.name, VERSION, codec.FORMAT, options, options.get("seed", 0), task.cohort.sha256
        ),
    )
    return Output(result, output.tables)


def run_whole(
    kind: Kind[P, R], task: Task, show_progress: Callable[[float], None] = lambda share: None
) -> Output[R]:
    """Every part in turn, in this process. The progress runs from 0 to 1."""
    parts = plan(kind, task)
    work = sum(part.weight for part in parts)
    pieces, done = [], 0
    for part in parts:
        pieces.append(kind.run(task, part.spec))
        done += part.weight
        show_progress(done / work)
    return finish(kind, task, pieces)


def run_job(name: str, cohort: Cohort, **options: Any) -> Output[Any]:
    """A whole job as a library call.

    A reference, model or standard is a built-in's name, an earlier Output, or an LmsReference.
    """
    kind = kind_named(name)
    given = {
        option: _source_of(options[option])
        for option, field in fields_of(kind.options).items()
        if isinstance(field, Named) and not isinstance(options.get(option), str | None)
    }
    by_name = {source.name: source for source in given.values()}
    request = options | {option: source.name for option, source in given.items()}
    order = take_order(kind, request, lambda name: by_name.get(name) or find_builtin(name))
    return run_whole(kind, order.task(cohort, Limits()))


def find_builtin(name: str) -> Source:
    from auxo.shared.references.builtin import BUILTIN_NAMES

    if name not in BUILTIN_NAMES:
        known = ", ".join(BUILTIN_NAMES)
        raise NotFoundError(
            "unknown_source", f"No reference or file has that name. Built in are: {known}."
        )
    return Source(name, BUILTIN)


def _source_of(given: Any) -> Source:
    if isinstance(given, Output):
        return Source.holding(given.result.fitted, given.result.provenance.kind)
    return Source.holding(given, TABLE)


def _find_source(option: str, name: str, field: Named, find: Finder) -> Source:
    try:
        source = find(name)
    except AuxoError as error:
        error.option, error.message = option, f"`{option}`: {error}"
        raise
    if source.role != field.role:
        message = f"`{option}` must name a {field.role}, and this is a {source.role}."
        raise InputError("wrong_source", message, option=option)
    return source


@cache
def _schema(schema: type[Schema]) -> Schema:
    return schema()


def _faults(messages: Any, path: tuple[str, ...]) -> Iterator[InputError]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _faults(inner, path if key == "_schema" else (*path, str(key)))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _faults(inner, path)
    else:
        option = ".".join(path)
        message = f"`{option}`: {messages}" if option else messages
        yield InputError("invalid_option", message, option=option or None)
