"""From the user's choices to an unfitted classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from audiolect.classify import (
    ClassGmmClassifier,
    ClassHmmClassifier,
    Classifier,
    CombinedClassifier,
    Metadata,
    SvmClassifier,
    UnitClassifier,
    identification_domains,
)
from audiolect.corpus import Corpus, column_key, date_order
from audiolect.domains import TextTopics
from audiolect.errors import require
from audiolect.features import FeatureSettings
from audiolect.topics import check_topic_count

METHODS = ("auto", "units", "units-viterbi", "class-hmm", "domains", "class-gmm")
_METHODS_WITH = {
    "units": ("auto", "units", "units-viterbi"),
    "order": ("auto", "units", "units-viterbi"),
    "domains": ("domains",),
    "symbols": ("domains",),
}


@dataclass(frozen=True)
class Training:
    """The options of `train` and `evaluate`, under the names that the command line gives them."""

    label: str | None = None
    method: str = "auto"
    use: str | Sequence[str] | None = None
    units: int | None = None
    order: int | None = None
    domains: int | str | None = None
    symbols: int | None = None
    features: str = "mfcc"
    dates: str | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        require(
            self.method in METHODS, f"the method must be one of {', '.join(METHODS)}, not {self.method!r}"
        )
        require(self.dates in (None, "day-first", "month-first"), "dates must be day-first or month-first")
        for option, methods in _METHODS_WITH.items():
            fits = getattr(self, option) is None or self.method in methods
            require(fits, f"--{option} goes with --method {' or '.join(methods)}, not {self.method}")
        require(self.sources, "--use names nothing: give audio, text or columns")
        require(
            column_key(self.label_column) not in self.columns, "the label cannot also be an input in --use"
        )
        FeatureSettings(self.features)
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

    def classifier(self, corpus: Corpus, *, has_text: bool) -> Classifier:
        require(
            has_text or self.use is None or "text" not in self.sources, "no recording has text or subtitles"
        )
        sources: dict[str, Classifier] = {}
        if "audio" in self.sources:
            sources["audio"] = self._audio_classifier()
        if has_text:
            sources["text"] = SvmClassifier(TextTopics())
        if self.columns:
            sources["metadata"] = SvmClassifier(Metadata(self.columns, day_first=self._day_first(corpus)))
        chosen = sources["audio"] if list(sources) == ["audio"] else CombinedClassifier(sources)
        chosen.set_params(random_state=self.seed, n_jobs=self.jobs)
        return chosen

    def _day_first(self, corpus: Corpus) -> bool | None:
        """Settled on the whole table, which a single fold may be too small to do."""
        cells = {name: corpus.column(name) for name in self.columns}
        if self.dates:
            return self.dates == "day-first"
        orders = {date_order(column, column=name) for name, column in cells.items()} - {None}
        return orders.pop() if len(orders) == 1 else None

    def _audio_classifier(self) -> Classifier:
        features = FeatureSettings(self.features)
        if self.method == "class-hmm":
            return ClassHmmClassifier(features=features)
        if self.method == "class-gmm":
            return ClassGmmClassifier(features=features)
        if self.method == "domains":
            view = identification_domains().set_params(
                **given(n_domains=self.domains, n_symbols=self.symbols)
            )
            return SvmClassifier(view.set_params(features=features))
        decision = "viterbi" if self.method == "units-viterbi" else "mira"
        return UnitClassifier(self.units, decision=decision, features=features, **given(order=self.order))


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}
