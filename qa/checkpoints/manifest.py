"""`reader.json`, which describes a saved reader, and the conversion of its older format."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, Self, TypedDict

from qa.core.errors import InputError
from qa.decoding.scoring import Scoring
from qa.settings import Cut, LayerSize, ReaderSettings, SearchSettings, TransformerSettings, WordSettings

FORMAT_VERSION = 2  # of saved readers and of run folders
MANIFEST = "reader.json"


class ValidationNote(TypedDict):
    """How a reader did in the run that saved it."""

    step: int
    f1: float
    exact_match: NotRequired[float]
    total: NotRequired[float]


@dataclass(frozen=True)
class Manifest:
    tokenizer: str  # the names of the other two files
    weights: str
    settings: ReaderSettings
    scoring: Scoring
    validation: ValidationNote | None
    weight_paths: dict[str, list[int]] | None  # the shape of each weight; None in a reader stored as format 1

    def to_json(self) -> str:
        stored = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        stored["settings"] = {"kind": self.settings.kind, **dataclasses.asdict(self.settings)}
        return json.dumps(stored, indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            version = stored["format_version"]
            if version <= FORMAT_VERSION:
                return cls._parse(_from_format_1(stored) if version == 1 else stored)
        except KeyError as error:
            raise InputError(f"{path} is damaged: it lacks the key {error}.") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        raise too_new(version, path.parent)

    @classmethod
    def _parse(cls, stored: dict) -> Self:
        settings = stored["settings"]
        kind = {"word": WordSettings, "transformer": TransformerSettings}[settings["kind"]]
        network = settings["network"]
        if kind is TransformerSettings:
            network["cuts"] = tuple(Cut(**_complete(Cut, cut)) for cut in network["cuts"])
            network["pruned"] = tuple(LayerSize(**_complete(LayerSize, size)) for size in network["pruned"])
        search = SearchSettings(**_complete(SearchSettings, settings["search"]))
        return cls(
            str(stored["tokenizer"]),
            str(stored["weights"]),
            ReaderSettings(settings["model"], kind(**_complete(kind, network)), search),
            Scoring(**_complete(Scoring, stored["scoring"])),
            stored["validation"],
            stored["weight_paths"] and {path: list(shape) for path, shape in stored["weight_paths"].items()},
        )


def too_new(version: int, what: Path) -> InputError:
    return InputError(f"{what} has format version {version}; this SpanQA reads up to {FORMAT_VERSION}. Upgrade it.")


def _complete(kind: type, values: dict) -> dict:
    """`values`, which must name every field: a default in the place of a lost one would be another reader."""
    return values | {field.name: values[field.name] for field in dataclasses.fields(kind)}


def _from_format_1(stored: dict) -> dict:
    """Format 1 had one flat set of settings for both kinds, and its cuts followed from the number of layers."""
    flat = stored["settings"] | stored["settings"]["transformer"] | {"narrow_embedding": 0, "pruned": []}
    kind = "transformer" if flat["encoder"] == "transformer" else "word"
    flat["cuts"], layer = [], 0
    if flat["token_dropping"]:
        for twelfths, fraction, extra in ((3, 0.62, 10), (5, 0.48, 12), (8, 0.4, 16))[: flat["layers"]]:
            layer = max(round(twelfths / 12 * flat["layers"]), layer + 1)
            flat["cuts"].append({"layer": layer, "fraction": fraction, "extra": extra})

    def fields_of(settings: type) -> dict:
        return {field.name: flat[field.name] for field in dataclasses.fields(settings)}

    network = fields_of(TransformerSettings if kind == "transformer" else WordSettings)
    return stored | {
        "settings": {"kind": kind, "model": flat["model"], "network": network, "search": fields_of(SearchSettings)},
        "scoring": {"min_score": 0.0, "no_answer_slope": None, "no_answer_shift": 0.0} | stored["scoring"],
        "weight_paths": None,
    }
