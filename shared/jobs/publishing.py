"""What goes under a name when a job's charts or norm are published."""

from dataclasses import dataclass

from auxo.shared.core.errors import InputError
from auxo.shared.references.reference import Reference

MIN_CHILDREN = 5


@dataclass(frozen=True)
class LeftOut:
    """A group that was not published."""

    group: str | None
    children: int
    reason: str
    message: str


def for_publication(
    reference: Reference, group: str | None, min_children: int | None
) -> tuple[Reference, list[LeftOut]]:
    """The groups with enough children. For one that is asked for, any number is, by default."""
    sizes = reference.groups()
    min_children = min_children or (MIN_CHILDREN if group is None else 1)
    if group is not None:
        if group not in sizes:
            raise InputError(
                "unknown_group", "The job has no chart for that group.", option="group"
            )
        sizes = {group: sizes[group]}
    message = f"Fewer than {min_children} children (`min_children`)."
    left_out = [
        LeftOut(name, children, "too_few_children", message)
        for name, children in sizes.items()
        if children < min_children
    ]
    if len(left_out) == len(sizes):
        message = f"No group has {min_children} children, so there is nothing to publish."
        raise InputError("too_few_children", message, option="min_children")
    return reference.select([name for name in sizes if sizes[name] >= min_children]), left_out
