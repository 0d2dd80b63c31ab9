"""Aligning recordings with any model that can, judging the fit, and cutting programmes into utterances."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise

from audiolect.core.timeline import to_frame
from audiolect.features import Clip
from audiolect.speech.aligning.evidence import CtcEvidence
from audiolect.speech.aligning.search import Placed, place_words
from audiolect.speech.aligning.text import TypedText
from audiolect.speech.pretrained.ctc import CtcModel
from audiolect.speech.utterances import cell

LEAST_FIT = 0.25
"""The mean confidence of all words, where one that is not found has none."""
EXCERPT_WORDS, EXCERPT_CONFIDENCE = 30, 0.6
UTTERANCE_FRAMES = to_frame(10)
GAP_FRAMES = to_frame(0.5)
"""A longer gap between two words may hold something else than a pause."""
EDGE_FRAMES = to_frame(0.2)


def align_by_ctc(model: CtcModel, phones: bool, clip: Clip, text: TypedText) -> list[Placed]:
    with closing(CtcEvidence(model.alphabet)) as evidence:
        for piece, scores in model.log_posteriors(clip):
            evidence.add(piece, scores)
        return place_words(evidence, text.words, text.breaks, phones=phones)


def fits(text: TypedText, placed: Sequence[Placed]) -> bool:
    """Return whether enough of the text is heard; or at least a long passage, if the recording is an excerpt."""
    confidences = list({each.place: each.confidence for each in placed}.values())
    is_excerpt = len(confidences) >= EXCERPT_WORDS and sum(confidences) > EXCERPT_CONFIDENCE * len(
        confidences
    )
    return is_excerpt or sum(confidences) > LEAST_FIT * len(text.words)


def aligned_utterances(clip: Clip, text: TypedText, placed: Sequence[Placed]) -> Iterator[Clip]:
    """Yield the runs of words that follow each other in the text and in the sound, if they are sure enough."""
    runs: list[list[Placed]] = []
    for word in placed:
        gap = word.start - runs[-1][-1].stop if runs else 0
        is_long = runs and word.stop - runs[-1][0].start > UTTERANCE_FRAMES * (1 if gap > EDGE_FRAMES else 2)
        if not runs or word.place != runs[-1][-1].place + 1 or gap > GAP_FRAMES or is_long:
            runs.append([])
        runs[-1].append(word)
    middles = [
        0,
        *((before[-1].stop + after[0].start) // 2 for before, after in pairwise(runs)),
        clip.n_frames,
    ]
    for run, (low, high) in zip(runs, pairwise(middles), strict=False):
        if sum(word.confidence for word in run) > 0.5 * len(run):
            span = slice(max(run[0].start - EDGE_FRAMES, low), min(run[-1].stop + EDGE_FRAMES, high))
            yield _utterance(clip, span, " ".join(text.words[word.place] for word in run))


def subtitled_utterances(clip: Clip, text: TypedText) -> Iterator[Clip]:
    """Yield each subtitle's stretch, by its own times."""
    for line, own in groupby(zip(text.lines, text.words, strict=True), lambda pair: pair[0]):
        start, stop = (to_frame(time - clip.recording.start) for time in text.cues[line][:2])
        span = slice(max(start - EDGE_FRAMES, 0), min(stop + EDGE_FRAMES, clip.n_frames))
        if span.stop - span.start > 2 * EDGE_FRAMES:
            yield _utterance(clip, span, " ".join(word for _, word in own))


def _utterance(clip: Clip, span: slice, words: str) -> Clip:
    """With no speaker named, each minute of a programme counts as one."""
    part, recording = clip.part(span), clip.recording
    speaker = cell(clip, "speaker") or f"{recording.name} {recording.start} {span.start // to_frame(60)}"
    part.recording, part.text = replace(recording, columns={**recording.columns, "speaker": speaker}), words
    return part
