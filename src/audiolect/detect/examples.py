"""What a detector learns from: recordings with their events, and a sample of them in memory."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.timeline import FRAMES_PER_SECOND, runs_of, to_frame
from audiolect.detect.inputs import Inputs
from audiolect.features import NATS_PER_DB, Clip, Spans, has_sound
from audiolect.models.estimator import is_missing
from audiolect.runtime import parallel

BACKGROUND = "background"
"""A label that names no event."""
EXCERPT_STEPS = 2048
LEAST_EXCERPTS = 12
MOST_SPECTRA = 1 << 20
"""Those in memory together: 160 MB, and three to six hours."""
LOUD_DB = 20
LONGEST_PAUSE = to_frame(0.4)
LONGEST_CLICK = to_frame(0.15)
"""A clip of several briefer sounds, such as ticking or crackling, is one event."""
SUSTAINED = to_frame(20)

Label = Any
Annotation = Label | Sequence[Label] | Sequence[tuple[float, float, Label]]
"""A clip's label or labels; a recording's events as (start, end, label); or nothing, for a background."""


class Example(NamedTuple):
    clip: Clip
    events: Integers
    """(events, 3): the first frame, the frame after the last, and the class."""
    is_isolated: bool
    """It has little or no background of its own: a labelled clip."""


class TrainingExcerpt(NamedTuple):
    """Part of an example. Its events are counted in spectra, and are cut off at its ends."""

    spectra: Floats
    events: Integers
    is_isolated: bool
    owner: int


def read_annotations(
    clips: Sequence[Clip], annotations: Sequence[Annotation]
) -> tuple[np.ndarray, list[Example]]:
    """The sorted classes, and an example of each clip. A labelled clip's events are its loud stretches."""
    require(
        len(clips) == len(annotations),
        f"there are {len(clips)} recordings, but {len(annotations)} annotations",
    )
    found = [events_of(clip, each) for clip, each in zip(clips, annotations, strict=True)]
    classes = np.array(sorted({label for events, _ in found for *_, label in events}))
    require(len(classes), "there is no event to learn from: label some stretches or clips")
    places = {label: place for place, label in enumerate(classes.tolist())}
    return classes, [
        Example(clip, _in_frames([(start, stop, places[label]) for start, stop, label in events]), alone)
        for clip, (events, alone) in zip(clips, found, strict=True)
    ]


def _in_frames(events: list[tuple[float, float, int]]) -> Integers:
    rounded = np.round(sorted(events)).astype(np.int64).reshape(-1, 3)
    rounded[:, 1] = np.maximum(rounded[:, 1], rounded[:, 0] + 1)
    return rounded


def events_of(clip: Clip, annotation: Annotation) -> tuple[list[tuple[float, float, Label]], bool]:
    """The start and stop, in frames of the clip, and the label of each; and whether it is a labelled clip."""
    items = (
        annotation if isinstance(annotation, list | tuple | set | frozenset | np.ndarray) else [annotation]
    )
    item: Any
    events: list[tuple[float, float, Label]] = []
    labels = []
    for item in items:
        if not isinstance(item, list | tuple):
            labels += [item] * names_event(item)
            continue
        require(
            len(item) == 3 and all(isinstance(time, Real) for time in item[:2]) and 0 <= item[0] <= item[1],
            f"an event is (start, end, label), in seconds, not {item!r}",
        )
        start, stop = ((time - clip.recording.start) * FRAMES_PER_SECOND for time in item[:2])
        stop = max(stop, start + 1)
        if names_event(item[2]) and start <= clip.n_frames - 1 and stop > 0:
            events.append((max(start, 0), min(stop, clip.n_frames), item[2]))
    if labels:
        events += [(start, stop, label) for start, stop in loud_stretches(clip.loudness) for label in labels]
    return events, bool(labels)


def names_event(label: Label) -> bool:
    return not is_missing(label) and str(label).strip().casefold() != BACKGROUND


def loud_stretches(loudness: Floats) -> list[list[int]]:
    """Where a clip's own sound is: near its peak, and above its background if it has a quieter one."""
    peak, quiet = loudness.max(), np.percentile(loudness, 10)
    least = peak - LOUD_DB * NATS_PER_DB
    if peak - quiet > LOUD_DB / 2 * NATS_PER_DB:
        least = max(least, quiet + 0.3 * (peak - quiet))
    stretches = runs_of((loudness > least) & has_sound(loudness), LONGEST_PAUSE)
    if len(stretches) >= 3 and np.median(np.diff(stretches)) < LONGEST_CLICK:
        return [[int(stretches[0, 0]), int(stretches[-1, 1])]]
    return stretches.tolist()  # type: ignore[no-any-return]


def typical_frames(examples: Sequence[Example], n_classes: int) -> np.ndarray:
    """(classes, 2): the median of the logarithm of each class's lengths, and its deviation."""
    events = np.concatenate([each.events for each in examples])
    logs = [np.log(np.diff(events[events[:, 2] == number, :2])) for number in range(n_classes)]
    return np.array(
        [[np.median(each), np.sqrt((each.var() * len(each) + 0.5) / (len(each) + 1))] for each in logs]
    )


def sustained_classes(examples: Sequence[Example], n_classes: int) -> Flags:
    """Whether each class mostly goes on and on, as rain does: its events are very long, or outlast their clips."""
    votes = np.zeros(n_classes)
    for clip, events, is_isolated in examples:
        enough = 0.8 * clip.n_frames if is_isolated and _is_cut_off(clip.loudness) else SUSTAINED
        lengths = events[:, 1] - events[:, 0]
        shares = (
            lengths / lengths.sum() if is_isolated else 1
        )  # A clip has one vote, however it is broken up.
        np.add.at(votes, events[:, 2], np.where(lengths >= min(enough, SUSTAINED), shares, -shares))
    return votes > 0


def _is_cut_off(loudness: Floats) -> bool:
    """A call that was cut out closely fills its clip too, but it is brief or dies away."""
    return len(loudness) >= to_frame(1.5) and bool(loudness[-8:-2].mean() >= np.percentile(loudness, 10))


def sample_excerpts(
    examples: Sequence[Example], inputs: Inputs, n_classes: int, rng: np.random.Generator, jobs: int | None
) -> list[TrainingExcerpt]:
    """All the audio, or else a sample that has as much of the rarest class as of the background."""
    lengths = [each.clip.n_frames for each in examples]
    longest = np.clip(
        sum(lengths) // LEAST_EXCERPTS, EXCERPT_STEPS // 8 * inputs.step, EXCERPT_STEPS * inputs.step
    )
    spans = Spans.cut(lengths, int(longest))
    events = [_within(examples[owner].events, start, stop) for owner, start, stop in np.transpose(spans)]
    counts = np.bincount(np.concatenate(events)[:, 2], minlength=n_classes)
    rarest = np.array([min(each[:, 2], key=counts.__getitem__, default=n_classes) for each in events])
    apart = spans._replace(owners=np.arange(len(events)))
    places = np.sort(apart.draw(MOST_SPECTRA * inputs.hop, rng, rarest))
    chosen = np.transpose(spans)[places].tolist()
    parts = [(examples[owner].clip, slice(start, stop)) for owner, start, stop in chosen]
    spectra = parallel.map_in_order(partial(_spectra, inputs), parts, jobs, portable=True)
    return [
        TrainingExcerpt(own, _in_spectra(events[place], inputs.hop), examples[owner].is_isolated, owner)
        for place, (owner, _, _), own in zip(places, chosen, spectra, strict=True)
    ]


def _spectra(inputs: Inputs, part: tuple[Clip, slice]) -> Floats:
    return inputs.spectra(part[0].rows[part[1]])


def _within(events: Integers, start: int, stop: int) -> Integers:
    own = events[(events[:, 0] < stop) & (events[:, 1] > start)]
    return np.column_stack([own[:, :2].clip(start, stop) - start, own[:, 2]])


def _in_spectra(events: Integers, hop: int) -> Integers:
    return np.column_stack([events[:, 0] // hop, -(-events[:, 1] // hop), events[:, 2]])


def excerpt_folds(excerpts: Sequence[TrainingExcerpt], n_folds: int, rng: np.random.Generator) -> Integers:
    """Each excerpt's fold. A recording stays whole if enough of them have events."""
    is_enough = len({each.owner for each in excerpts if len(each.events)}) >= 2 * n_folds
    groups = [each.owner if is_enough else place for place, each in enumerate(excerpts)]
    return deal_folds(groups, [each.events[:, 2].tolist() for each in excerpts], n_folds, rng)


def deal_folds(
    groups: Sequence[int], labels: Sequence[Sequence[Label]], n_folds: int, rng: np.random.Generator
) -> Integers:
    """Each item's fold. A group stays whole, and those that are mostly of one class are spread over the folds."""
    counts: dict[int, Counter[str]] = {group: Counter() for group in groups}
    for group, own in zip(groups, labels, strict=True):
        counts[group].update(map(str, own))
    order = sorted(
        counts,
        key=lambda group: (max(counts[group], key=counts[group].__getitem__, default=""), rng.random()),
    )
    folds = {group: place % n_folds for place, group in enumerate(order)}
    return np.array([folds[group] for group in groups])
