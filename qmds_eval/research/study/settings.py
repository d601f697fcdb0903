"""A study's settings. Arguments override a TOML file, which overrides a preset."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qmds_eval.common.files import read_toml
from qmds_eval.inputs.datasets.catalog import dataset_name
from qmds_eval.research.study.conclusions import Conclusion, read_conclusion
from qmds_eval.scoring.catalog import DEFAULT_METRIC, build_metrics
from qmds_eval.scoring.run import by_key
from qmds_metrics.errors import InputError, unknown
from qmds_metrics.files import PathLike
from qmds_metrics.metric import Metric
from qmds_reference.summarizers.registry import summarizer
from qmds_reference.summarizers.summarizer import Summarizer
from qmds_reference.summarizers.task import check_count

Protocols = Mapping[str, Mapping[str, list[str]]]
"""Which sets a system trains on: `{"o11": {"tac*": ["duc*"]}}` trains o11 on DUC for TAC."""

Samples = str | Iterable[str] | Mapping[str, int | Mapping[str, int]]
"""How many inputs a metric scores: `{"blanc": {"tdqfs": 4, "*": 20}}`, or `"tdqfs:blanc=4"`."""

ANY_SET = "*"
PRESETS = ("survey",)
GROUPS = ("group", "id")

_DEFAULTS: dict[str, Any] = {
    "preset": None,
    "datasets": {"demo": None},
    "systems": ["lead", "random", "lexrank", "mmr", "oracle"],
    "add": [],
    "metrics": DEFAULT_METRIC,
    "add_metrics": [],
    "samples": {},
    "baseline": None,
    "training": {},
    "conclusions": [],
    "folds": 5,
    "max_training_rows": None,
    "max_hours": 12,
    "word_limit": None,
    "group": GROUPS[0],
    "seed": 0,
    "out": None,
}
_MINIMA = {"folds": 2, "max_training_rows": 1, "word_limit": 1, "seed": 0}
_SAMPLE = re.compile(r"(?:(?P<dataset>[^:=]+):)?(?P<metric>[^:=]+)=(?P<size>[0-9]{1,9})")
_SPEC_PIECE = re.compile(r"""(?s)"(?:[^"\\]|\\.)*"|'[^']*'|.""")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked settings. See `study` for their meaning.

    `preset_metrics` names the metrics that only the preset asked for.
    """

    preset: str | None
    datasets: Mapping[str, Any]
    systems: Mapping[str, Summarizer]
    metrics: list[Metric]
    preset_metrics: frozenset[str]
    samples: Mapping[str, Mapping[str, int]]
    baseline: str | None
    training: Protocols
    conclusions: list[Conclusion]
    folds: int
    max_training_rows: int | None
    max_hours: float
    word_limit: int | None
    group: str
    seed: int
    out: Path


def read_settings(config: PathLike | None, given: Mapping[str, Any]) -> Settings:
    """Combine the sources of settings. An argument that is `None` was not given."""
    own = _read_file(Path(config)) if config is not None else {}
    own |= {name: value for name, value in given.items() if value is not None}
    values = _DEFAULTS | _preset(own.get("preset")) | own
    for name, minimum in _MINIMA.items():
        if values[name] is not None:
            check_count(name, values[name], minimum)
    if type(values["max_hours"]) not in (int, float) or not values["max_hours"] >= 0:
        raise InputError(f"max_hours must be a number from 0, not {values['max_hours']!r}.")
    if values["group"] not in GROUPS:
        raise InputError(
            f"A study's group is 'group', to resample whole topics, or 'id', to resample single "
            f"queries, not {values['group']!r}."
        )
    if not isinstance(values["out"], str | os.PathLike):
        raise InputError("Name the folder that the study is written to, with --out DIR or out=.")
    systems = _systems(values["systems"]) | _systems(values.pop("add"))
    if not systems:
        raise InputError("There are no systems to compare.")
    _check_protocols(values["training"])
    # A preset's baseline and protocols may name systems that the user has left out.
    for named in [*own.get("training", ()), own.get("baseline")]:
        if named is not None and str(named) not in systems:
            raise unknown("system", str(named), systems)
    datasets = dataset_sources(values["datasets"])
    added = by_key(build_metrics(values.pop("add_metrics")))
    metrics = by_key(build_metrics(values["metrics"])) | added
    from_preset = values["preset"] and "metrics" not in own
    checked: dict[str, Any] = {
        "datasets": datasets,
        "systems": systems,
        "metrics": list(metrics.values()),
        "preset_metrics": frozenset(metrics.keys() - added.keys() if from_preset else ()),
        "samples": _samples(values["samples"], metrics, datasets),
        "conclusions": list(map(read_conclusion, _listed(values["conclusions"]))),
        "out": Path(values["out"]).expanduser(),
    }
    if not checked["datasets"] or not checked["metrics"]:
        raise InputError("A study needs at least one data set and one metric.")
    return Settings(**values | checked)


def split_specs(text: str) -> list[str]:
    """Split a list of specs at the commas that stand outside brackets and quotes."""
    specs, depth = [""], 0
    for piece in _SPEC_PIECE.findall(text):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "," and not depth:
            specs.append("")
        else:
            specs[-1] += piece
    return [spec.strip() for spec in specs if spec.strip()]


def _read_file(path: Path) -> dict[str, Any]:
    values = read_toml(path)
    for name in values.keys() - _DEFAULTS.keys():
        raise unknown(f"setting in {path}", name, _DEFAULTS)

    def beside(value: Any) -> Any:
        return path.parent / Path(value).expanduser() if isinstance(value, str) and value else value

    if "datasets" in values:
        sources = dataset_sources(values["datasets"])
        values["datasets"] = {name: beside(source) for name, source in sources.items()}
    return values | ({"out": beside(values["out"])} if "out" in values else {})


def _preset(name: Any) -> dict[str, Any]:
    if name is not None and name not in PRESETS:
        raise unknown("preset", str(name), PRESETS)
    return _read_file(Path(__file__).with_name(f"{name}.toml")) if name else {}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def dataset_sources(given: Any) -> dict[str, Any]:
    """Return each set's source by its name, or `None` for one that is built in or downloaded."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [str(each).partition("=")[::2] for each in _listed(given)]
    sources = {}
    for name, source in pairs:
        if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w-]{0,63}", name):
            raise InputError(
                f"A data set is given as NAME or NAME=PATH, with a name of up to 64 letters, "
                f"digits, _ and -, not {name!r}."
            )
        if name in sources:
            raise InputError(f"The data set {name} is given twice.")
        sources[name] = None if isinstance(source, str) and not source else source
    return sources


def _systems(given: Any) -> dict[str, Summarizer]:
    if isinstance(given, Mapping):
        built = [summarizer(spec).labelled(name) for name, spec in given.items()]
    else:
        listed = (split_specs(each) if isinstance(each, str) else [each] for each in _listed(given))
        built = [summarizer(spec) for specs in listed for spec in specs]
    systems: dict[str, Summarizer] = {}
    for each in built:
        if each.system in systems:
            raise InputError(
                f"Two systems are named {each.system!r}. Give one a label, as in "
                f"{each.name}(label=other)."
            )
        systems[each.system] = each
    return systems


def _samples(
    given: Any, metrics: Collection[str], datasets: Collection[str]
) -> dict[str, dict[str, int]]:
    if isinstance(given, Mapping):
        entries = [
            (key, name, size)
            for key, sizes in given.items()
            for name, size in (sizes if isinstance(sizes, Mapping) else {ANY_SET: sizes}).items()
        ]
    else:
        entries = list(map(_sample_entry, _listed(given)))
    samples: dict[str, dict[str, int]] = {}
    for key, name, size in entries:
        if key not in metrics:
            raise unknown("metric to sample", str(key), metrics)
        check_count(f"The sample of {key}", size, 0)
        sizes, known = samples.setdefault(key, {}), _set_name(str(name), datasets)
        if sizes.setdefault(known, size) != size:
            raise InputError(f"The sample of {key} is given twice, as {sizes[known]} and {size}.")
    return samples


def _sample_entry(text: Any) -> tuple[str, str, int]:
    if not (found := _SAMPLE.fullmatch(str(text))):
        raise InputError(f"A sample is given as METRIC=N or DATASET:METRIC=N, not {text!r}.")
    return found["metric"], found["dataset"] or ANY_SET, int(found["size"])


def _set_name(name: str, datasets: Collection[str]) -> str:
    """Allow any known set, so that one file of settings serves runs on some of its sets."""
    with suppress(InputError):
        return dataset_name(name)
    if name != ANY_SET and name not in datasets:
        raise unknown("data set to sample", name, datasets)
    return name


def _check_protocols(training: Any) -> None:
    valid = isinstance(training, Mapping) and all(
        isinstance(rules, Mapping)
        and all(
            isinstance(sources, list) and all(isinstance(each, str) for each in sources)
            for sources in rules.values()
        )
        for rules in training.values()
    )
    if not valid:
        raise InputError('training maps a system to its rules, as in o11 = { "tac*" = ["duc*"] }.')
