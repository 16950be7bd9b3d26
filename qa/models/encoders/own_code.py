"""The code of a user's encoder, as against the libraries': where it failed, and whether it has been edited."""

import dis
import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from qa.models.encoders.registry import BUILT_IN, find_encoder

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def is_own_module(module: str, encoder: str) -> bool:
    """Whether it is the encoder's module, or else no part of Python, SpanQA or an installed package."""
    if module in ("__main__", find_encoder(encoder).__module__):
        return True
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    is_installed = "site-packages" in folders or "dist-packages" in folders
    return not is_installed and module.partition(".")[0] not in ("qa", *sys.stdlib_module_names)


def failed_line(error: BaseException, encoder: str) -> traceback.FrameSummary | None:
    """The last line of the user's own that ran before `error`."""
    own = [
        traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_own_module(frame.f_globals.get("__name__", ""), encoder)
    ]
    return own[-1] if own else None


def fingerprint(encoder: str) -> str:
    """A digest of a user's encoder, with the classes, functions and constants of theirs that it names.

    It is taken from the compiled code, so it works in a notebook, and ignores comments and the rest of the file. It is
    empty for a built-in encoder.
    """
    if encoder in BUILT_IN:
        return ""
    description = "\n".join(_Description(encoder).of(find_encoder(encoder)))
    return f"{PYTHON}:{hashlib.sha256(description.encode()).hexdigest()[:16]}"


def was_edited(encoder: str, earlier: str) -> bool:
    """Whether the fingerprint differs from an `earlier` one. Another Python compiles otherwise, so it cannot tell."""
    return earlier.startswith(f"{PYTHON}:") and earlier != fingerprint(encoder)


class _Description:
    """Spells out what an object does, following the names in it as long as they lead to the user's own code."""

    def __init__(self, encoder: str) -> None:
        self.encoder = encoder
        self.seen: set[object] = set()

    def of(self, value: object) -> Iterator[str]:
        if value is None or isinstance(value, int | float | str | bytes):
            yield ascii(value)
        elif isinstance(value, tuple | frozenset):
            for item in value if isinstance(value, tuple) else sorted(value, key=repr):
                yield from self.of(item)
        elif isinstance(value, property):
            yield from self.of(value.fget)
        elif isinstance(value, type):
            yield from self._class(value)
        elif callable(value) or isinstance(value, classmethod):
            function = inspect.unwrap(value)  # type: ignore[arg-type]
            if isinstance(function, FunctionType) and self._is_new_and_own(function):
                yield from self._function(function)

    def _is_new_and_own(self, definition: type | FunctionType) -> bool:
        is_new = definition not in self.seen
        self.seen.add(definition)
        return is_new and is_own_module(definition.__module__ or "", self.encoder)

    def _class(self, cls: type) -> Iterator[str]:
        yield cls.__name__
        if self._is_new_and_own(cls):
            yield from self.of(cls.__bases__)
            for name, member in sorted(vars(cls).items()):
                if callable(member) or not name.startswith("__"):  # not the docstring, or the place in the file
                    yield name
                    yield from self.of(member)

    def _function(self, function: FunctionType) -> Iterator[str]:
        enclosed = inspect.getclosurevars(function).nonlocals
        yield from self.of((function.__defaults__, *(function.__kwdefaults__ or {}).values(), *enclosed.values()))
        named: object = None  # what the last instruction loaded, if it came from the module
        for instruction in _instructions(function.__code__):
            if instruction.opname == "LOAD_GLOBAL":
                named = function.__globals__.get(instruction.argval)
            elif isinstance(named, ModuleType) and is_own_module(named.__name__, self.encoder):
                named = getattr(named, str(instruction.argval), None)  # as in `my_layers.Attention`
            else:
                named = None
            yield instruction.opname
            yield from self.of((instruction.argval, named))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions within it."""
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasconst:  # Python 3.11 does not look up the names of keyword arguments
            instruction = instruction._replace(argval=code.co_consts[instruction.arg or 0])
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
