"""Whisper in CTranslate2, on windows that hold only speech and that start and end in pauses."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import import_extra, require
from audiolect.core.files import drafting
from audiolect.core.folders import cache_folder
from audiolect.core.timeline import to_frame
from audiolect.features import Clip
from audiolect.runtime import parallel
from audiolect.runtime.locks import Lock
from audiolect.speech.pieces import speech_pieces, unbroken
from audiolect.speech.pretrained.base import (
    CONVERTED_WEIGHTS,
    EXTRA,
    FRAME_SAMPLES,
    STEP_FRAMES,
    loading,
    quiet_transformers,
    samples_of,
)
from audiolect.speech.spelling import UNSPACED, Word

WINDOW_FRAMES = to_frame(30)
BATCH_WINDOWS = 4
"""Decoded together, so that each step reads the weights once for all of them."""
BEAM = 5
TOKENS_A_SECOND = 12
"""More than anyone says. It ends a loop early."""
LOOPING = 2.4
"""Text that compresses by more than this repeats itself, as in Whisper's paper."""
SKIPPED_FRAMES, FULLER = to_frame(3), 1.2
"""So long a stretch without a word may be skipped speech. Another search wins if it has so many times the tokens."""
LEFT_FRAMES = to_frame(10)
"""If more than this still follows a window's last word, it is decoded by itself."""
OWN_LANGUAGE = 0.97
"""A long window that is this sure of its language overrules the recording's."""

_loading = Lock()


class Window(NamedTuple):
    """Stretches of speech end to end: their samples, and the place of each frame in the recording."""

    samples: Floats
    frames: Integers


Encoded = tuple[Window, Floats, str]
"""A window with its encoding and its language."""


class Whisper:
    """It holds only the model's folder. The weights are loaded once in each process."""

    def __init__(self, folder: Path, version: str, language: str | None, jobs: int | None) -> None:
        self.folder, self.language, self.jobs = folder, language, jobs
        self.version, self._threads = version, parallel.thread_count(jobs)
        known = self._network().languages
        require(
            language in (None, *known), f"this model's languages are {', '.join(known)}; not {language!r}"
        )

    def words(self, clip: Clip) -> list[Word]:
        pieces = speech_pieces(clip, WINDOW_FRAMES)
        windows, words = _windows(clip, pieces), list[Word]()
        network, votes = self._network(), np.zeros(len(self._network().languages))
        # The language is chosen from the windows so far, so how they are grouped must not depend on the threads.
        while group := list(islice(windows, 4 * BATCH_WINDOWS)):
            encoded = list(parallel.map_in_order(network.encode, group, self.jobs))
            languages = self._languages(group, encoded, votes)
            items = list(zip(group, encoded, languages, strict=True))
            batches = [items[start : start + BATCH_WINDOWS] for start in range(0, len(items), BATCH_WINDOWS)]
            for found in parallel.map_in_order(network.transcribe, batches, self.jobs):
                words += found
        return words

    def _languages(self, windows: Sequence[Window], encoded: Sequence[Floats], votes: Any) -> list[str]:
        """One window alone often takes an accent for a language, so the windows vote, by their lengths."""
        network = self._network()
        if self.language or len(network.languages) == 1:
            return [self.language or network.languages[0]] * len(windows)
        chances = np.array(list(parallel.map_in_order(network.language_chances, encoded, self.jobs)))
        lengths = np.array([len(window.frames) for window in windows])
        votes += lengths @ chances
        sure = (chances.max(axis=1) > OWN_LANGUAGE) & (lengths > WINDOW_FRAMES // 3)
        return [network.languages[best] for best in np.where(sure, chances.argmax(axis=1), votes.argmax())]

    def _network(self) -> "WhisperNetwork":
        with _loading, loading(self.folder):
            return _load(self.folder, self.version, self._threads)


def _windows(clip: Clip, pieces: Sequence[slice]) -> Iterator[Window]:
    """Each window costs the encoder the same, so as many pieces as fit share one."""
    held: list[Window] = []
    for piece, samples in zip(pieces, samples_of(clip, pieces), strict=True):
        if sum(len(each.frames) for each in held) + piece.stop - piece.start > WINDOW_FRAMES:
            yield Window(*map(np.concatenate, zip(*held, strict=True)))
            held = []
        held.append(Window(samples * (0.1 / (samples.std() + 1e-6)), np.arange(piece.start, piece.stop)))
    if held:
        yield Window(*map(np.concatenate, zip(*held, strict=True)))


class WhisperNetwork:
    """The loaded model. Any thread may use it, and `threads` of them run at once."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._ct2 = import_extra("ctranslate2", EXTRA)
        self._model = self._ct2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
        )
        self._vocabulary = import_extra("tokenizers", EXTRA).Tokenizer.from_file(
            str(folder / "tokenizer.json")
        )
        self._log_mel = import_extra("faster_whisper.feature_extractor", EXTRA).FeatureExtractor(
            self._model.n_mels
        )
        numbers = json.loads((folder / "config.json").read_bytes())["lang_ids"]
        marks = map(self._vocabulary.id_to_token, numbers) if self._model.is_multilingual else ["en"]
        self.languages: list[str] = sorted(mark.strip("<|>") for mark in marks)

    def encode(self, window: Window) -> Floats:
        padded = np.pad(window.samples, (0, WINDOW_FRAMES * FRAME_SAMPLES - len(window.samples)))
        return np.array(self._model.encode(self._view([self._log_mel(padded)[None, :, :WINDOW_FRAMES]])))

    def language_chances(self, encoded: Floats) -> list[float]:
        chances = dict(self._model.detect_language(self._view([encoded]))[0])
        return [chances[f"<|{language}|>"] for language in self.languages]

    def transcribe(self, batch: Sequence[Encoded]) -> list[Word]:
        words = []
        for item, tokens in zip(batch, self._search(batch), strict=True):
            (window, _, language), timed = item, self._mended(item, tokens)
            words += [Word(text, *unbroken(window.frames[start:stop])) for text, start, stop in timed]
            if timed and (heard := max(timed[-1].stop, to_frame(1))) < len(window.frames) - LEFT_FRAMES:
                rest = Window(window.samples[heard * FRAME_SAMPLES :], window.frames[heard:])
                words += self.transcribe([(rest, self.encode(rest), language)])
        return words

    def _mended(self, item: Encoded, tokens: list[int]) -> list[Word]:
        """A beam search loops and skips speech in other places than a greedy one does, so that is tried next."""
        window, _, language = item

        def loops(tokens: list[int]) -> bool:
            text = self._tokeniser(language).decode(tokens).encode()
            return len(text) > LOOPING * len(zlib.compress(text))

        if loops(tokens):
            (tokens,) = self._search([item], beam=1)
            return self._timed(
                *item, self._search([item], no_repeat_ngram_size=4)[0] if loops(tokens) else tokens
            )
        timed = self._timed(*item, tokens)
        gaps = np.subtract(
            [*(word.start for word in timed), len(window.frames)], [0, *(word.stop for word in timed)]
        )
        if timed and gaps.max() > SKIPPED_FRAMES:
            (greedy,) = self._search([item], beam=1)
            if len(greedy) > FULLER * len(tokens) and not loops(greedy):
                return self._timed(*item, greedy)
        return timed

    def _search(
        self, batch: Sequence[Encoded], beam: int = BEAM, no_repeat_ngram_size: int = 0
    ) -> list[list[int]]:
        """No window sees the text of another, so an error cannot spread."""
        windows, encoded, languages = zip(*batch, strict=True)
        most = 16 + TOKENS_A_SECOND * max(len(window.frames) for window in windows) // to_frame(1)
        results = self._model.generate(
            self._view(encoded),
            [[*each.sot_sequence, each.no_timestamps] for each in map(self._tokeniser, languages)],
            beam_size=beam,
            max_length=min(2 * most, 448),  # Half of it is kept for a prompt.
            no_repeat_ngram_size=no_repeat_ngram_size,
            return_scores=True,
            return_no_speech_prob=True,
        )
        # The paper's rule for a window without speech.
        return [
            [] if each.no_speech_prob > 0.6 and each.scores[0] < -1 else each.sequences_ids[0]
            for each in results
        ]

    def _timed(self, window: Window, encoded: Floats, language: str, tokens: list[int]) -> list[Word]:
        """Time the words in the window's frames, by the decoder's attention."""
        tokeniser = self._tokeniser(language)
        tokens = [token for token in tokens if token < tokeniser.eot]
        if not tokens:
            return []
        (found,) = self._model.align(
            self._view([encoded]), tokeniser.sot_sequence, [tokens], len(window.frames)
        )
        places, steps = np.array(found.alignments, np.int64).reshape(-1, 2).T
        # The path may be empty for a window of a few frames.
        onsets = (
            STEP_FRAMES * np.append(steps, steps.max(initial=0))[places.searchsorted(range(len(tokens) + 1))]
        )
        words: list[Word] = []
        first = 0
        for text, own in zip(*tokeniser.split_to_word_tokens(tokens), strict=True):
            start, stop = np.minimum(onsets[[first, first + len(own)]], len(window.frames) - 1).tolist()
            first += len(own)
            if words and not (text.startswith(" ") or UNSPACED.match(text)):
                words[-1] = words[-1]._replace(text=words[-1].text + text)
            elif text.strip():
                words.append(Word(text.strip(), max(start, stop - _longest(text)), max(stop, start + 1)))
        return words if any(map(str.isalnum, "".join(word.text for word in words))) else []

    def _tokeniser(self, language: str) -> Any:
        kind = import_extra("faster_whisper.tokenizer", EXTRA).Tokenizer
        return kind(self._vocabulary, self._model.is_multilingual, "transcribe", language)

    def _view(self, arrays: Sequence[Floats]) -> Any:
        return self._ct2.StorageView.from_array(np.ascontiguousarray(np.concatenate(arrays), np.float32))


def _longest(word: str) -> int:
    """Attention gives a word the pause before it too. In frames, this is slower than anyone says it."""
    return 30 + 8 * len(word.strip().encode())


@lru_cache(1)
def _load(folder: Path, version: str, threads: int) -> WhisperNetwork:
    if (folder / CONVERTED_WEIGHTS).is_file():
        return WhisperNetwork(folder, threads)
    kept = cache_folder() / "transcribers" / version.rpartition(":")[2]
    if kept.is_dir():
        with suppress(Exception):  # A damaged copy only costs time. The tokeniser raises no narrower class.
            return WhisperNetwork(kept, threads)
    progress.say("Converting the model for CTranslate2. Later runs start at once")
    with tempfile.TemporaryDirectory() as scratch:
        _convert(folder, Path(scratch))
        with suppress(OSError):
            _keep(Path(scratch), kept)
        return WhisperNetwork(Path(scratch), threads)


def _convert(folder: Path, output: Path) -> None:
    transformers = quiet_transformers()

    class Converter(import_extra("ctranslate2.converters", EXTRA).TransformersConverter):  # type: ignore[misc]
        def load_model(self, kind: Any, name: str, **options: Any) -> Any:
            return kind.from_pretrained(name, use_safetensors=True, **options)

    Converter(str(folder)).convert(str(output), quantization="int8", force=True)
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    tokeniser.backend_tokenizer.save(str(output / "tokenizer.json"))


def _keep(scratch: Path, kept: Path) -> None:
    for path in scratch.iterdir():
        with path.open("rb") as source, drafting(str(kept / path.name)) as file:
            shutil.copyfileobj(source, file)
