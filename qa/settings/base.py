"""How a setting is declared and checked."""

import dataclasses
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from qa.core.errors import InputError

Value = bool | int | float | str | tuple[str, ...]
Values = dict[str, Value]  # settings by name, as flags or keywords give them
Default = TypeVar("Default", bound=Value)


@dataclass(frozen=True)
class Rules:
    """The values that a setting may take. Its type is that of its default."""

    default: Value
    help: str  # empty for a setting that is no flag, because it follows from the data or the checkpoint
    choices: tuple[str, ...]
    least: float
    most: float
    fixed: bool

    def checked(self, name: str, value: object) -> Value:
        """`value` in the setting's own type, or an error that says what is wrong with it."""
        name = f"--{name}" if self.help else name
        typed = self._typed(name, value)
        if self.choices and typed not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}.")
        if isinstance(typed, int | float) and not self.least <= typed <= self.most:
            upper = f" and at most {self.most}" if self.most < math.inf else ""
            raise InputError(f"{name} must be at least {self.least}{upper}, not {value}.")
        return typed

    def _typed(self, name: str, value: object) -> Value:
        match self.default, value:
            case bool(), bool(switch):
                return switch
            case (bool(), _) | (_, bool()):
                pass
            case int(), numbers.Real() as number if float(number).is_integer():
                return int(float(number))
            case float(), numbers.Real() as number:
                return float(number)
            case str(), str() | os.PathLike() as text:
                return os.fspath(text)
            case tuple(), str() | os.PathLike() as path:
                return (os.fspath(path),) if path else ()
            case tuple(), [*paths] if all(isinstance(path, str | os.PathLike) for path in paths):
                return tuple(str(path) for path in paths if path)
        kinds = {
            bool: "True or False",
            int: "a whole number",
            float: "a number",
            str: "text",
            tuple: "a path, or several",
        }
        raise InputError(f"{name} must be {kinds[type(self.default)]}, not {value!r}.")


def setting(
    default: Default,
    help: str = "",
    *,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
    fixed: bool = False,
) -> Default:
    """Declare a field of a `Settings` class.

    Args:
        help: makes it a flag too.
        choices, least, most: the values that it may take.
        fixed: it cannot change once a reader or a run exists.
    """
    return dataclasses.field(default=default, metadata={"rules": Rules(default, help, choices, least, most, fixed)})


@dataclass(frozen=True)
class Settings:
    """Checks each field against its declaration."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if rules := field.metadata.get("rules"):
                object.__setattr__(self, field.name, rules.checked(field.name, getattr(self, field.name)))

    @classmethod
    def declared(cls) -> dict[str, Rules]:
        """The rules of each setting that a user may give, by name."""
        rules = {field.name: field.metadata.get("rules") for field in dataclasses.fields(cls)}
        return {name: each for name, each in rules.items() if each and each.help}

    @classmethod
    def pick(cls, values: Mapping[str, Value]) -> Values:
        """Those of `values` that belong to this class."""
        declared = cls.declared()
        return {name: value for name, value in values.items() if name in declared}

    @classmethod
    def of(cls, values: Mapping[str, Value]) -> Self:
        """The defaults, changed by those of `values` that belong to this class."""
        return cls().replace(**cls.pick(values))

    def replace(self, **changes: object) -> Self:
        return dataclasses.replace(self, **changes)

    def flags(self) -> Values:
        return {name: getattr(self, name) for name in self.declared()}
