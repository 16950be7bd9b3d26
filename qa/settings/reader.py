"""A reader's settings as a whole, and flat flags on top of them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from qa.core.errors import InputError
from qa.settings.base import Rules, Settings, Value, Values, setting
from qa.settings.search import SearchSettings
from qa.settings.transformer import TransformerSettings
from qa.settings.word import WordSettings

NetworkSettings = WordSettings | TransformerSettings


@dataclass(frozen=True)
class ReaderSettings(Settings):
    """What is saved with a reader. A flag names a field of its `network` or of its `search`."""

    model: str = setting("coattention", "The preset that gives the other settings their defaults.", fixed=True)
    network: NetworkSettings = WordSettings()
    search: SearchSettings = SearchSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.network, TransformerSettings):
            length, most = self.search.context_len, self.network.positions
            if not 16 <= length <= most:
                raise InputError(f"--context_len must be from 16 to {most} for this transformer, not {length}.")

    @property
    def kind(self) -> str:
        return "transformer" if isinstance(self.network, TransformerSettings) else "word"

    @classmethod
    def declared(cls) -> dict[str, Rules]:
        """The flags of either kind of reader."""
        word = WordSettings.declared()
        transformer = {name: rules for name, rules in TransformerSettings.declared().items() if name not in word}
        return super().declared() | word | transformer | SearchSettings.declared()

    def flags(self) -> Values:
        return {"model": self.model, **self.network.flags(), **self.search.flags()}

    def replace(self, **changes: object) -> Self:
        """Change fields of this class, of its network or of its search, each by its own name."""
        parts = {}
        for name, part in (("network", self.network), ("search", self.search)):
            own = [field.name for field in dataclasses.fields(part) if field.name in changes]
            parts[name] = part.replace(**{field: changes.pop(field) for field in own})
        return super().replace(**parts | changes)

    def adjusted(self, changes: Mapping[str, Value], *, has_weights: bool = True) -> Self:
        """Apply a user's changes, and refuse those that the reader could not honour."""
        declared, current, own = self.declared(), self.flags(), {}
        for name, given in changes.items():
            if name not in declared:
                raise InputError(f"A reader has no setting called {name!r}.")
            value = declared[name].checked(name, given)
            if value == current.get(name, declared[name].default):
                continue
            if name not in current:
                other = "word" if self.kind == "transformer" else "transformer"
                raise InputError(f"--{name} applies to {other} readers only, and this is a {self.kind} reader.")
            if declared[name].fixed and has_weights:
                raise InputError(f"--{name}={value} contradicts the reader, which was built with {current[name]}.")
            own[name] = value
        adjusted = self.replace(**own)
        if "keep_tokens" in own and not adjusted.flags()["token_dropping"]:
            raise InputError("--keep_tokens applies only to a reader that drops tokens, and this one does not.")
        return adjusted
