"""From the user's choices to an unfitted classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from audiolect.classify import (
    AutoClassifier,
    ClassGmmClassifier,
    ClassHmmClassifier,
    Classifier,
    CombinedClassifier,
    Metadata,
    SupervectorClassifier,
    SvmClassifier,
    UnitClassifier,
)
from audiolect.classify.supervectors import identification_units
from audiolect.classify.views import AUDIO_VIEWS
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.domains import TextTopics, identification_domains
from audiolect.features import DEFAULT_FRONT_END, Audio, Band, FeatureSettings, FrontEnd, choose_front_end
from audiolect.features.front_end import parse_band
from audiolect.io import Corpus, column_key, date_order
from audiolect.models.topics import check_topic_count
from audiolect.pipeline.inputs import Source
from audiolect.pipeline.options import feature_settings, given
from audiolect.runtime.locks import cached_property
from audiolect.units.settings import check_unit_count

_UNIT_METHODS = ("units", "units-mira", "units-viterbi")
_DOMAIN_METHODS = ("domains", "domains-svm")
METHODS = ("auto", *_UNIT_METHODS, "class-hmm", *_DOMAIN_METHODS, "class-gmm", "detector")
_OF_DETECTORS = ("label", "method", "band", "seed", "jobs")
_METHODS_WITH = {
    "units": ("auto", *_UNIT_METHODS),
    "order": _UNIT_METHODS,
    "named_units": _UNIT_METHODS,
    "domains": ("auto", *_DOMAIN_METHODS),
    "symbols": _DOMAIN_METHODS,
    "unlabelled": ("auto", *_UNIT_METHODS, *_DOMAIN_METHODS),
}


@dataclass(frozen=True)
class Training:
    """The options of `train` and `evaluate`, under the names that the command line gives them."""

    label: str | None = None
    method: str = "auto"
    use: str | Sequence[str] | None = None
    unlabelled: Source | None = None
    units: int | str | None = None
    order: int | None = None
    named_units: Source | None = None
    domains: int | str | None = None
    symbols: int | None = None
    features: str = "mfcc"
    encoder: PathName | None = None
    layer: int | None = None
    speech: str = "keep"
    band: Band | None = None
    dates: str | None = None
    seed: int = 0
    jobs: int | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Training":
        """From the arguments of `train` or `evaluate`."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    def __post_init__(self) -> None:
        require(
            self.method in METHODS, f"the method must be one of {', '.join(METHODS)}, not {self.method!r}"
        )
        if self.dates is not None:
            is_day_first(self.dates)
        for option, methods in _METHODS_WITH.items():
            fits = getattr(self, option) is None or self.method in methods
            require(
                fits,
                f"--{option.replace('_', '-')} goes with --method {' or '.join(methods)}, not {self.method}",
            )
        require(
            self.speech != "confine" or self.method in _UNIT_METHODS,
            "--speech confine goes with the methods of units, or discover",
        )
        require(
            self.features != "plp" or self.method != "auto",
            "--method auto has its own features; name another for plp",
        )
        require(self.sources, "--use names nothing: give audio, text or columns")
        require(
            self.unlabelled is None or "audio" in self.sources,
            "--unlabelled lends audio, which --use leaves out",
        )
        require(
            column_key(self.label_column) not in self.columns, "the label cannot also be an input in --use"
        )
        if self.method == "detector":
            given_too = [
                each.name
                for each in fields(self)
                if each.name not in _OF_DETECTORS and getattr(self, each.name) != each.default
            ]
            require(not given_too, f"--method detector takes no --{' or --'.join(given_too)}")
        if self.band is not None:
            parse_band(self.band)
            require("audio" in self.sources, "--band is of the audio, which --use leaves out")
        if self.units is not None:
            check_unit_count(self.units, self.order)
        if self.domains is not None:
            check_topic_count(self.domains)

    @property
    def label_column(self) -> str:
        return self.label or "label"

    @property
    def sources(self) -> list[str]:
        named = ["audio", "text"] if self.use is None else self.use
        names = named.split(",") if isinstance(named, str) else named
        return list(dict.fromkeys(column_key(name) for name in names if name.strip()))

    @property
    def columns(self) -> list[str]:
        return [name for name in self.sources if name not in ("audio", "text")]

    @property
    def inputs(self) -> dict[str, bool]:
        # The words of a recording that is labelled by them would give its label away.
        text = "text" in self.sources and column_key(self.label_column) != "text"
        return {"audio": "audio" in self.sources, "text": text}

    @property
    def identity(self) -> list[object]:
        """What a model depends on, beside its recordings."""
        return [replace(self, unlabelled=None, named_units=None, jobs=None), self._features.revision]

    def front_end(self, recordings: Sequence[Audio], labels: Sequence[str]) -> FrontEnd:
        """For the band that was asked for, or else for the one that these training recordings need."""
        if "audio" not in self.sources:
            return DEFAULT_FRONT_END
        return choose_front_end(recordings, self.band, self.jobs, labels=labels)

    def classifier(self, corpus: Corpus, front_end: FrontEnd, *, has_text: bool) -> Classifier:
        features = replace(self._features, front_end=front_end)
        require(
            has_text or self.use is None or "text" not in self.sources, "no recording has text or subtitles"
        )
        has_text = has_text and "text" in self.sources
        metadata = Metadata(self.columns, day_first=self._day_first(corpus)) if self.columns else None
        chosen: Classifier
        if self.method == "auto":
            views = AUDIO_VIEWS if "audio" in self.sources else ()
            sizes = given(n_units=self.units, n_domains=self.domains)
            chosen = AutoClassifier(views, text=has_text, metadata=metadata, features=features, **sizes)
        else:
            sources: dict[str, Classifier] = (
                {"audio": self._audio_classifier(features)} if "audio" in self.sources else {}
            )
            if has_text:
                sources["text"] = (
                    SvmClassifier(TextTopics())
                    if self.method in _DOMAIN_METHODS
                    else AutoClassifier((), text=True)
                )
            if metadata:
                sources["metadata"] = AutoClassifier((), metadata=metadata)
            chosen = sources["audio"] if list(sources) == ["audio"] else CombinedClassifier(sources)
        chosen.set_params(random_state=self.seed, n_jobs=self.jobs)
        return chosen

    @cached_property
    def _features(self) -> FeatureSettings:
        return feature_settings(self.features, self.encoder, self.layer, self.speech)

    def _day_first(self, corpus: Corpus) -> bool | None:
        """Settled on the whole table, which a single fold may be too small to do."""
        cells = {name: corpus.column(name) for name in self.columns}
        if self.dates:
            return is_day_first(self.dates)
        orders = {date_order(column, column=name) for name, column in cells.items()} - {None}
        return orders.pop() if len(orders) == 1 else None

    def _audio_classifier(self, features: FeatureSettings) -> Classifier:
        if self.method == "class-hmm":
            return ClassHmmClassifier(features=features)
        if self.method == "class-gmm":
            return ClassGmmClassifier(features=features)
        if self.method in _DOMAIN_METHODS:
            sizes = given(n_domains=self.domains, n_symbols=self.symbols)
            domains = identification_domains().set_params(features=features, **sizes)
            return SupervectorClassifier(domains) if self.method == "domains" else SvmClassifier(domains)
        sizes = given(n_units=self.units, order=self.order)
        if self.method == "units":
            return SupervectorClassifier(identification_units().set_params(features=features, **sizes))
        return UnitClassifier(decision=self.method.removeprefix("units-"), features=features, **sizes)


def is_day_first(dates: str) -> bool:
    require(dates in ("day-first", "month-first"), "dates must be day-first or month-first")
    return dates == "day-first"
