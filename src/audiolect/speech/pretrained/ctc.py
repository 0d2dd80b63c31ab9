"""CTC models that spell what they hear, such as wav2vec 2.0, HuBERT and WavLM with a head for letters."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import import_extra, require
from audiolect.features import Clip
from audiolect.runtime import parallel
from audiolect.runtime.locks import Lock
from audiolect.speech.backpropagation import Device
from audiolect.speech.pieces import label_runs, speech_pieces
from audiolect.speech.pretrained.base import (
    EXTRA,
    FRAME_SAMPLES,
    SAMPLE_RATE,
    STEP_FRAMES,
    loading,
    quiet_transformers,
    samples_of,
)
from audiolect.speech.spelling import UNSPACED, Word

LONGEST_FRAMES = 1000
"""Attention costs more in longer pieces, and these models learned from sentences."""
_loading = Lock()


class Alphabet(NamedTuple):
    """The letter of each of a model's outputs, or '' for a mark. The `gaps` are the blank and the word delimiter."""

    letters: list[str]
    gaps: list[int]

    def best_letters(self, scores: Floats) -> list[Word]:
        """Return the likeliest letter of each step, without blanks and repeats. Words are parted by a space."""
        best = scores.argmax(axis=1)
        spelled = (
            Word(
                " " if best[run.start] in self.gaps[1:] else self.letters[best[run.start]],
                run.start,
                run.stop,
            )
            for run in label_runs(best)
        )
        return [letter for letter in spelled if letter.text]


class CtcModel:
    """It holds only the model's folder. The weights are loaded once in each process."""

    def __init__(self, folder: Path, version: str, jobs: int | None) -> None:
        self.folder, self.version, self.jobs = folder, version, jobs
        self.alphabet = self._network().alphabet

    def words(self, clip: Clip) -> list[Word]:
        words = []
        for piece, scores in self.log_posteriors(clip):
            letters = self.alphabet.best_letters(scores)
            for is_gap, run in groupby(letters, lambda letter: letter.text == " "):
                for own in () if is_gap else _parted(list(run)):
                    start, stop = (piece.start + STEP_FRAMES * step for step in (own[0].start, own[-1].stop))
                    words.append(Word("".join(letter.text for letter in own), start, min(stop, piece.stop)))
        return words

    def log_posteriors(self, clip: Clip) -> Iterator[tuple[slice, Floats]]:
        """Yield each piece of speech with its (steps, outputs) scores."""
        pieces, network = speech_pieces(clip, LONGEST_FRAMES), self._network()
        samples, remaining = samples_of(clip, pieces), iter(pieces)
        while group := list(islice(samples, 8 * parallel.thread_count(self.jobs))):
            for scores in parallel.map_in_order(network.log_posteriors, group, self.jobs):
                yield next(remaining), scores

    def _network(self) -> "CtcNetwork":
        with _loading, loading(self.folder):
            return _load(self.folder, self.version)


def _parted(letters: list[Word]) -> Sequence[list[Word]]:
    """In a script without spaces, each character is timed alone."""
    return [[each] for each in letters] if all(UNSPACED.match(each.text) for each in letters) else [letters]


class CtcNetwork:
    def __init__(self, folder: Path) -> None:
        transformers, self._torch = quiet_transformers(), import_extra("torch", EXTRA)
        self._device, safely = Device(), {"trust_remote_code": False}
        self._prepare = transformers.AutoFeatureExtractor.from_pretrained(folder, **safely)
        tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        model, report = transformers.AutoModelForCTC.from_pretrained(
            folder, use_safetensors=True, dtype=self._device.precision, output_loading_info=True, **safely
        )
        require(
            "lm_head.weight" not in report["missing_keys"],
            f"{folder} is an encoder that has not learned to spell; name one that was tuned for recognition",
        )
        require(
            self._prepare.sampling_rate == SAMPLE_RATE
            and getattr(model.config, "inputs_to_logits_ratio", 0) == STEP_FRAMES * FRAME_SAMPLES,
            f"{folder} does not take a step for each 20 ms of 16 kHz audio, as wav2vec 2.0 does",
        )
        self._model = model.to(self._device.name)
        gaps = [model.config.pad_token_id, tokeniser.word_delimiter_token_id]
        marks = {*gaps, *tokeniser.all_special_ids}
        letters = enumerate(tokeniser.convert_ids_to_tokens(list(range(model.config.vocab_size))))
        self.alphabet = Alphabet(
            ["" if number in marks else letter or "" for number, letter in letters],
            [number for number in gaps if number is not None],
        )

    def log_posteriors(self, samples: Floats) -> Floats:
        torch, steps = self._torch, -(-len(samples) // (STEP_FRAMES * FRAME_SAMPLES))
        torch.set_num_threads(1)  # Pieces are shared among our own threads.
        # The first step needs 25 ms.
        padded = np.pad(samples, (0, (steps + 1) * STEP_FRAMES * FRAME_SAMPLES - len(samples)))
        values = self._prepare(padded, sampling_rate=SAMPLE_RATE, return_tensors="np").input_values
        with torch.inference_mode():
            logits = self._model(self._device.put(values)).logits[0, :steps]
        return np.asarray(logits.float().log_softmax(1).cpu().numpy())


@lru_cache(1)
def _load(folder: Path, version: str) -> CtcNetwork:
    return CtcNetwork(folder)
