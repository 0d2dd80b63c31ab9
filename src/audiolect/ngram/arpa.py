"""ARPA files, as SRILM, Kaldi, KenLM and Sphinx write them."""

import math
import re
from itertools import pairwise

import numpy as np

from audiolect.arrays import Doubles, Integers
from audiolect.corpus import read_text
from audiolect.errors import FileError
from audiolect.files import PathName, replacing
from audiolect.ngram.model import END, NEVER, START, NgramModel

MAX_ARPA_BYTES = 1 << 30
_LN10 = math.log(10)

Entries = dict[tuple[str, ...], tuple[float, float]]
"""The log probability and the log back-off weight of each n-gram of one order."""


def write_arpa(model: NgramModel, path: PathName) -> None:
    symbols = [*model.words, END, START]
    with replacing(path) as file:
        counts = "".join(f"ngram {n}={len(keys)}\n" for n, keys in enumerate(model.keys, 1))
        file.write(f"\\data\\\n{counts}".encode())
        for n in range(1, model.order + 1):
            file.write(f"\n\\{n}-grams:\n".encode())
            scores = model.log_probabilities[n - 1] / _LN10, model.log_backoffs[n - 1] / _LN10
            for ngram, probability, backoff in zip(model.ngrams(n).tolist(), *scores, strict=True):
                tail = f"\t{backoff:.7f}" if backoff else ""
                file.write(f"{probability:.7f}\t{' '.join(symbols[word] for word in ngram)}{tail}\n".encode())
        file.write(b"\n\\end\\\n")


def read_arpa(path: PathName, words: list[str] | None = None) -> NgramModel:
    """The model in a file. Given `words`, it is numbered as they are, and each of them must be in it."""
    orders = _parse(path)
    in_file = [word for (word,) in orders[0] if word not in (START, END)]
    if words is not None and (missing := sorted(set(words) - set(in_file))):
        raise FileError(path, f"has no probability for {', '.join(missing[:5])}")
    words = in_file if words is None else words
    number = {word: index for index, word in enumerate([*words, END, START])}
    orders[0].setdefault((START,), (NEVER, 0.0))
    orders[0].setdefault((END,), (0.0, 0.0))
    # Pruning can leave an n-gram without its prefix. The prefix gets the probability that it backs off to.
    for lower, higher in reversed(list(pairwise(orders))):
        for ngram in higher:
            lower.setdefault(ngram[:-1], (math.nan, 0.0))

    keys: list[Integers] = [np.arange(len(number))]
    probabilities, backoffs = ([np.array([orders[0][word,][part] for word in number])] for part in (0, 1))
    for n, entries in enumerate(orders[1:], 2):
        below = NgramModel(words, keys[:], probabilities[:], backoffs[:])
        ngrams = np.array([[number.get(word, -1) for word in ngram] for ngram in entries], np.int64).reshape(
            -1, n
        )
        known = (ngrams >= 0).all(axis=1)
        ngrams, scores = ngrams[known], np.array(list(entries.values())).reshape(-1, 2)[known]
        prefix = below.find(ngrams[:, :-1])
        backed_off: Doubles = backoffs[-1][prefix] + below.log_probability(ngrams)
        key = prefix * len(number) + ngrams[:, -1]
        rank = key.argsort()
        keys.append(key[rank])
        probabilities.append(np.where(np.isnan(scores[:, 0]), backed_off, scores[:, 0])[rank])
        backoffs.append(scores[rank, 1])
    if np.isnan(probabilities[0]).any():
        raise FileError(path, "has an n-gram whose first word is not among the 1-grams")
    return NgramModel(words, keys, probabilities, backoffs)


def _parse(path: PathName) -> list[Entries]:
    orders: list[Entries] = []
    begun = False
    for number, line in enumerate(read_text(path, MAX_ARPA_BYTES).splitlines(), 1):
        fields = re.findall(r"[^ \t]+", line)  # Words may hold other kinds of space.
        if not begun or not fields:  # Sphinx puts prose before the data.
            begun = begun or fields == ["\\data\\"]
        elif fields == [f"\\{len(orders) + 1}-grams:"]:
            orders.append({})
        elif fields == ["\\end\\"] and orders:
            return orders
        elif orders:
            try:
                ngram, scores = _entry(fields, len(orders))
            except ValueError:
                raise FileError(path, f"line {number} is not a {len(orders)}-gram: {line[:60]!r}") from None
            orders[-1][ngram] = scores
    raise FileError(
        path, "is cut short: there is no \\end\\" if begun else "is not an ARPA file: no \\data\\"
    )


def _entry(fields: list[str], order: int) -> tuple[tuple[str, ...], tuple[float, float]]:
    probability, backoff = (
        max(float(field) * _LN10, NEVER) for field in [fields[0], *(fields[order + 1 :] or "0")]
    )
    if len(fields) <= order or not math.isfinite(probability + backoff):
        raise ValueError
    words = (word.lower() if word.lower() in (START, END) else word for word in fields[1 : order + 1])
    return tuple(words), (probability, backoff)
