"""Declares an option once, as a dataclass field with its default, its check and its help.

Flags, Python keywords and the keys of the model file all come from these fields.
"""

import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeAlias

from tonari._utils import checks

# Gets the flag and a value that is not None. Raises, or returns a tidier value or else None.
Check: TypeAlias = Callable[[str, Any], Any]


class Option(NamedTuple):
    group: str  # its heading in --help, which also says which commands take it; "" for no flag
    metavar: str | None
    help: str
    check: Check | None
    stored_as: str | None  # its key in the model file, which must never change


def option(
    group: str,
    metavar: str | None,
    help: str,
    *,
    default: Any = None,
    check: Check | None = None,
    choices: Collection[str] | None = None,
    stored_as: str | None = None,
) -> Any:
    """Make the field of an option. `choices` stand in for the check and for a missing metavar."""
    if choices is not None:
        metavar, check = metavar or "|".join(choices), one_of(choices)
    described = Option(group, metavar, help, check, stored_as)
    return dataclasses.field(default=default, metadata={"option": described})


def one_of(choices: Collection[str]) -> Check:
    return lambda name, value: checks.check_choice(name, value, choices)


@functools.cache
def options_of(owner: type) -> dict[str, Option]:
    """The options of a dataclass, by name. The dict is shared, so leave it as it is."""
    fields = dataclasses.fields(owner)
    return {field.name: field.metadata["option"] for field in fields if field.metadata}


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def check_options(instance: Any) -> None:
    """Check and tidy every option of a frozen dataclass, in place."""
    owner: type = type(instance)
    for name, described in options_of(owner).items():
        value = getattr(instance, name)
        if value is None:
            continue
        if getattr(value, "shape", None) == ():  # a NumPy scalar, which JSON cannot hold
            value = value.item()
        if described.check:
            tidied = described.check(flag(name), value)
            value = value if tidied is None else tidied
        object.__setattr__(instance, name, value)
