"""The `inspect` command: what a model or an archive holds, and how it was made."""

import json
import os
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from audiolect.archive import Archive, models
from audiolect.archive.migrations import format_of
from audiolect.classify import AutoClassifier, Metadata, SupervectorClassifier, UnitClassifier
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.detect.estimator import EventDetector
from audiolect.domains import AcousticDomains
from audiolect.models.estimator import Model
from audiolect.pipeline.loading import as_model, inputs_of, tiers_of
from audiolect.units import AcousticUnits

Facts = dict[str, Any]
_METHODS = {
    "AutoClassifier": "auto",
    "SvmClassifier": "domains-svm",
    "ClassHmmClassifier": "class-hmm",
    "ClassGmmClassifier": "class-gmm",
    "EventDetector": "detector",
}


def inspect(subject: PathName | Model | Archive) -> Facts:
    """Say what a model or an archive holds, and how it was made.

    Parameters
    ----------
    subject : path, estimator or Archive
        A model file or an archive's folder, or either when it is open.

    Returns
    -------
    dict
        Names, with text, numbers, and lists and dicts of those. What the subject lacks is left out.

    Examples
    --------
    >>> facts = audiolect.inspect("sounds.model")
    >>> facts["method"], facts["classes"]
    ('auto', ['birds', 'engine', 'rain', 'siren'])
    >>> audiolect.inspect("archive")["recordings"]
    32
    """
    if isinstance(subject, Archive):
        facts = _of_archive(subject)
    elif isinstance(subject, Model):
        facts = _of_model(subject)
    elif os.path.isdir(subject):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        facts = _of_archive(Archive(subject))
    else:
        facts = _of_model(as_model(subject, None))
        with zipfile.ZipFile(subject) as file:
            facts |= {
                "format": json.loads(file.read("model.json"))["version"],
                "bytes": Path(subject).stat().st_size,
            }
    return {name: value for name, value in facts.items() if value not in (None, [], {})}


def inspection_table(facts: Facts) -> tuple[list[str], list[list[str]]]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{name}: {text(each)}" for name, each in value.items())
        return ", ".join(map(text, value)) if isinstance(value, list) else str(value)

    return ["property", "value"], [[name, text(value)] for name, value in facts.items()]


def _of_model(model: Any) -> Facts:
    parts, inputs = list(model.parts()), inputs_of(model)

    def part(kind: type) -> Any:
        return next((each for each in parts if isinstance(each, kind)), None)

    classifier = getattr(model, "sources_", {}).get("audio", model)
    features = next((each.features_ for each in parts if hasattr(each, "features_")), None)
    facts: Facts = {
        "kind": type(model).__name__,
        "method": _method_of(classifier),
        "label column": getattr(model, "label_column_", None),
        "classes": list(map(str, getattr(model, "classes_", ()))),
        "several labels": getattr(model, "multi_label_", None),
        "sources": ["audio"] * inputs["audio"] + ["text"] * inputs["text"],
        "columns": part(Metadata) and list(part(Metadata).columns),
        "tiers": list(tiers_of(model)),
    }
    if inputs["audio"]:
        facts |= {"band": str(inputs["front_end"]), "sample rate": inputs["front_end"].sample_rate}
    if features:
        facts |= {"features": features.kind, "encoder": features.encoder, "revision": features.revision}
        facts["speech"] = None if features.speech == "keep" else features.speech
    if isinstance(model, AutoClassifier):
        facts["views"] = {name: round(share, 3) for name, share in model.heads_[0].weights.items()}
    if units := part(AcousticUnits):
        names = units.language_model_.words[: units.hmms_.n_units]
        facts["units"] = len(names)
        facts["named units"] = [name for name in names if not re.fullmatch(r"u\d+", name)]
    if domains := part(AcousticDomains):
        facts |= {"domains": len(domains.names), "symbols": len(domains.tokeniser_.weights)}
    if detector := part(EventDetector):
        rules = zip(map(str, detector.classes_), detector.rules_, strict=True)
        facts["event step in seconds"] = to_seconds(detector.inputs_.step)
        facts["event thresholds"] = {name: round(float(rule.threshold), 3) for name, rule in rules}
    if hasattr(model, "lexicon"):
        facts |= {"states": model.mixtures_.n_states, "gaussians": len(model.mixtures_.weights)}
    settings = {name.removeprefix("view__"): each for name, each in classifier.get_params().items()}
    return (
        facts
        | getattr(model, "provenance_", {})
        | {
            "seed": model.random_state,
            "settings": {
                name: each
                for name, each in settings.items()
                if name not in ("n_jobs", "random_state")
                and "__" not in name
                and isinstance(each, str | int | float)
            },
        }
    )


def _method_of(classifier: Model) -> str | None:
    if isinstance(classifier, UnitClassifier):
        return f"units-{classifier.decision}"
    if isinstance(classifier, SupervectorClassifier):
        return str(classifier.view_.tier)
    return _METHODS.get(type(classifier).__name__)


def _of_archive(archive: Archive) -> Facts:
    with archive.catalogue.reading() as connection:
        version = format_of(connection)
        states = dict(connection.execute("SELECT state, count(*) FROM recordings GROUP BY state"))
    files = {role: models.model_path(archive.catalogue, name) for role, name in archive.roles.items()}
    return {
        "kind": "Archive",
        "recordings": len(archive),
        "hours": round(archive.seconds / 3600, 3),
        "not present": {state: count for state, count in states.items() if state != "present"},
        "tables": list(map(str, archive.sources)),
        "columns": archive.metadata_names,
        "labels": dict(Counter(filter(None, (archive.own_column("label")[i] for i in range(len(archive)))))),
        "typed labels": sum(map(bool, archive.notes.labels.values())),
        "tiers": archive.tier_names,
        "made by": {
            role: f"models/{path.name}" if path.is_file() else archive.roles[role]
            for role, path in files.items()
        },
        "format": version,
        "bytes": sum(each.stat().st_size for each in archive.catalogue.folder.rglob("*") if each.is_file()),
    }
