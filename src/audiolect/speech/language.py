"""Language models over a lexicon's words, from ARPA files, text or subtitles."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName
from audiolect.io import Corpus, read_subtitles, read_text
from audiolect.io.text.decoding import ending
from audiolect.io.text.subtitles import SUBTITLE_ENDINGS
from audiolect.models.ngram import NgramModel, estimate, read_arpa
from audiolect.models.ngram.arpa import MAX_ARPA_BYTES
from audiolect.models.ngram.interpolation import Interpolation
from audiolect.pipeline.loop import versions
from audiolect.speech.lexicon import Lexicon, listed
from audiolect.speech.spelling import NON_WORD, word_key

Paths = PathName | Sequence[PathName]
MAX_ORDER = 4
HELD_OUT_EVERY = 10
"""With no held-out text, every tenth sentence of the user's text sets the weights."""
NEW_WORDS_SHARE = 0.02
"""Of the probability, for the words of a new lexicon that the language model lacks."""
_ARPA_MARK = re.compile(r"^\s*\\data\\\s*$", re.MULTILINE)


class LanguageFiles(NamedTuple):
    """The files of `--lm`, `--held-out` and `--lexicon`."""

    models: Sequence[PathName] = ()
    held_out: Sequence[PathName] = ()
    lexicons: Sequence[PathName] = ()
    encoding: str | None = None
    """That of the lexicons and the text. With None it is detected."""

    @classmethod
    def of(cls, corpus: Corpus, lm: Paths = (), held_out: Paths = (), lexicon: Paths = ()) -> "LanguageFiles":
        """The files share the encoding that the corpus was read with."""
        models, held, lexicons = (
            [paths] if isinstance(paths, str | os.PathLike) else list(paths)
            for paths in (lm, held_out, lexicon)
        )
        require(models or not held, "--held-out is used only with --lm")
        return cls(models, held, lexicons, next((each.encoding for each in corpus.recordings), None))

    @property
    def paths(self) -> list[PathName]:
        return [*self.models, *self.held_out, *self.lexicons]

    @property
    def version(self) -> list[object]:
        """It changes when the files, or their roles, do."""
        return [len(self.models), len(self.held_out), self.encoding, *versions(*self.paths)]


def check_order(order: int) -> None:
    require(1 <= order <= MAX_ORDER, f"a language model's order is from 1 to {MAX_ORDER}, not {order}")


def estimate_language_model(
    sentences: Iterable[Sequence[str]], lexicon: Lexicon, order: int, *, whole_lexicon: bool = False
) -> NgramModel:
    """Return a model over the words of the sentences, and with `whole_lexicon` over all of the lexicon's too."""
    check_order(order)
    sentences = [sentence for sentence in sentences if sentence]
    seen = {word for sentence in sentences for word in sentence}
    if seen.isdisjoint(lexicon.pronunciations):
        raise AudiolectError("none of the text's words is in the lexicon")
    # Unknown words keep their places, so that their neighbours are not taken for a pair.
    words = sorted(seen.union(lexicon.pronunciations) if whole_lexicon else seen)
    number = {word: index for index, word in enumerate(words)}
    return estimate((np.array([number[word] for word in each]) for each in sentences), words, order)


def read_language_model(
    files: LanguageFiles,
    lexicon: Lexicon,
    order: int,
    *,
    whole_lexicon: bool = False,
    transcripts: Iterable[str] = (),
) -> NgramModel:
    """Return the interpolation of each ARPA file and one estimate from all the text and subtitles.

    The weights suit the held-out files; or else a part of the text; or else the `transcripts`.
    """
    names, models, lines = [], [], list[str]()
    for path in files.models:
        if (own := _lines(path, files.encoding)) is None:
            names.append(os.fspath(path))
            models.append(read_arpa(path))
        else:
            lines += own
    text = [words for line in lines if (words := lexicon.words_of(line))]

    def with_estimate(sentences: Sequence[list[str]]) -> list[NgramModel]:
        if len(models) == len(files.models):
            return models
        return [*models, estimate_language_model(sentences, lexicon, order, whole_lexicon=whole_lexicon)]

    if len(parts := with_estimate(text)) == 1:
        require(not files.held_out, "--held-out weighs several language models, and there is only one")
        return parts[0]
    joint = _interpolation(parts, lexicon)
    if files.held_out:
        weights = joint.best_weights(
            lexicon.words_of(line) for path in files.held_out for line in _lines(path, files.encoding) or ()
        )
    elif held := text[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]:
        rest = [words for number, words in enumerate(text, 1) if number % HELD_OUT_EVERY]
        weights = _interpolation(with_estimate(rest), lexicon).best_weights(held)
    else:
        weights = joint.best_weights(map(lexicon.words_of, transcripts))
    shares = (f"{weight:.2f} for {name}" for name, weight in zip([*names, "the text"], weights, strict=False))
    progress.say(f"The language models' weights are {', '.join(shares)}")
    return joint.merged(weights)


def with_words(model: NgramModel, words: Iterable[str], lexicon: Lexicon) -> NgramModel:
    """Return the model with a small probability for each of the `words` that it lacks."""
    if not (new := sorted(set(words) - set(map(lexicon.spelling, model.words)))):
        return model
    evenly = estimate([np.arange(len(new))], new, 1)
    return _interpolation([model, evenly], lexicon).merged(np.array([1 - NEW_WORDS_SHARE, NEW_WORDS_SHARE]))


def unusable_words(model: NgramModel, lexicon: Lexicon) -> str:
    """Return a message about the model's words that have no pronunciation, likeliest first; or '' if all have."""
    likeliest = (
        model.words[number] for number in np.argsort(-model.log_probabilities[0][: model.end], kind="stable")
    )
    lacking = [word for word in likeliest if not (lexicon.spelling(word) or NON_WORD.fullmatch(word))]
    return (
        f"{len(lacking)} of the language model's {len(model.words)} words cannot be recognised until --lexicon "
        f"gives their pronunciations: {listed(lacking)}"
    ) * bool(lacking)


def _interpolation(models: Sequence[NgramModel], lexicon: Lexicon) -> Interpolation:
    return Interpolation(
        models, [[lexicon.spelling(word) or word_key(word) for word in each.words] for each in models]
    )


def _lines(path: PathName, encoding: str | None) -> list[str] | None:
    """Return the sentences of text or subtitles, or None for an ARPA file."""
    if ending(path) in SUBTITLE_ENDINGS:
        return [cue.text for cue in read_subtitles(path, encoding)]
    if ending(path) == ".arpa" or _ARPA_MARK.search(text := read_text(path, MAX_ARPA_BYTES, encoding)):
        return None
    return text.splitlines()
