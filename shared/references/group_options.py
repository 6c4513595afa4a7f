"""The options that choose a group of a fitted chart, and a class within it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from auxo.shared.core.errors import InputError
from auxo.shared.core.options import About, invalid_option
from auxo.shared.references.reference import Reference


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    group: Annotated[
        str | None, About("The group of the reference, such as a gene, for every row.", high=1000)
    ] = None
    group_by: Annotated[
        str | None, About("The column that holds each row's group, for rows of several groups.")
    ] = None
    subgroup: Annotated[
        str | None, About("The class within the group, such as a kind of variant.", high=1000)
    ] = None
    subgroup_by: Annotated[str | None, About("The column that holds each row's class.")] = None

    def __post_init__(self) -> None:
        for name in ("group", "subgroup"):
            if len(self._given(name)) > 1:
                raise invalid_option(f"Give `{name}` or `{name}_by`, not both.", name)

    def require_group(self, references: Collection[Reference]) -> None:
        """Refuse to go without a group if any of the references has several."""
        most = max(map(_named_groups, references))
        if most > 1 and not self._given("group"):
            message = f"The reference has {most} groups: give `group` or `group_by`."
            raise InputError("group_needed", message, option="group")

    def refuse_unusable(self, reference: Reference) -> None:
        """Refuse a group or a class that the reference has no use for."""
        for option in self._given("group"):
            if not _named_groups(reference):
                message = f"The reference has no groups: leave out `{option}`."
                raise InputError("no_groups", message, option=option)
        for option in self._given("subgroup"):
            if not reference.groups() or reference.describe().gestation is None:
                message = f"Only a fitted chart has subgroups: leave out `{option}`."
                raise InputError("no_groups", message, option=option)

    def _given(self, name: str) -> list[str]:
        return [option for option in (name, f"{name}_by") if getattr(self, option) is not None]


def _named_groups(reference: Reference) -> int:
    return len(reference.groups().keys() - {None})
