"""The slides' two tables for hybrid networks, on the pooled corpora of `speech_domains.py`.

`tables` uses the test sets. `held_out` and `codes` use speakers held out from training: they are where the
settings are chosen. `cost` times the command on `speechocean`. The seeds are those of the network and of the
domains; all rows share the mixtures that align the speech and find the speakers' transforms.
"""

import copy
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from common import heading, percent, row, timed
from speech_domains import SEARCH, clips, column, hold_out, pooled_lexicon

import audiolect as al
from audiolect.runtime import parallel
from audiolect.speech import SpeechRecogniser
from audiolect.speech.batches import map_batches
from audiolect.speech.recognition import batches_of
from audiolect.speech.scoring import count_errors, difference_interval

GMM = "GMM SAT BMMI"
NETWORK_SEARCH = {"lm_weight": 12, "word_penalty": 30, "beam": 165}
"""Chosen on the held-out speakers."""


class ShuffledDomains(al.AcousticDomains):
    """The control: in training and in the test, each recording gets the code of a random training recording."""

    def fit(self, X, y=None):
        self._codes = super().fit(X).real_codes(X)
        return self

    def real_codes(self, X):
        return super().transform(X)

    def transform(self, X):
        draws = (np.random.default_rng([self.random_state, *clip.recording.name.encode()]) for clip in X)
        return self._codes[[rng.integers(len(self._codes)) for rng in draws]]


# Each system's settings, and the system that it is compared with.
SYSTEMS = {
    GMM: ({"adapt": "speaker", "mmi_passes": 4}, None),
    "DNN": ({"adapt": "none"}, GMM),
    "+SAT": ({"adapt": "speaker"}, "DNN"),
    "+LDA": ({"adapt": "domain"}, "DNN"),
    "+LDA+SAT": ({"adapt": "speaker,domain"}, "+SAT"),
    "+shuffled codes": ({"adapt": "domain", "domains": ShuffledDomains(64)}, "DNN"),
}
CODES = {"no code": ({"adapt": "none"}, None)} | {
    code: ({"adapt": "domain", "code": code}, "no code") for code in ("one-hot", "soft", "pooled")
}


class Listener:
    """Mixtures, with the passes that they make over the test before a network's. Those are made only once."""

    def __init__(self, mixtures, training, test):
        self._mixtures, self._training, self._count = mixtures.fit(training), training, len(test)
        recognition, decoder = mixtures.recognition(), mixtures.decoder()
        self._pieces = recognition.pieces(test)
        self._batches = batches_of(self._pieces)

        def prepare(batch):
            passes = recognition.passes(batch)
            passes.learn_speakers(decoder)
            return passes

        with parallel.one_blas_thread():
            self._passes = list(parallel.map_in_order(prepare, self._batches, None))

    def hear(self, **settings):
        """What `predict` gives for a network with these settings."""
        model = copy.copy(self._mixtures).set_params(acoustic="dnn", **NETWORK_SEARCH, **settings)
        acoustics, decoder = model.fit_domains(self._training).recognition().acoustics, model.decoder()

        def finish(batch, passes):
            passes.decode(decoder, acoustics.networks_for(batch))
            return passes.sentences

        heard = [[] for _ in range(self._count)]
        for piece, words in zip(
            self._pieces, map_batches(finish, self._batches, None, "", self._passes), strict=True
        ):
            heard[piece.owner] += words
        return list(map(" ".join, heard))


def rate(counts):
    return percent(counts[..., 1:].sum() / counts[..., 0].sum())


def compare(title, data, training, test, systems, seeds):
    def mixtures(**settings):
        return SpeechRecogniser(pooled_lexicon(data, training), whole_lexicon=True, **SEARCH, **settings)

    texts, runs = [clip.text for clip in test], defaultdict(list)

    def note(name, heard):
        runs[name].append(count_errors(texts, heard))
        print(f"{name}: {rate(runs[name][-1])}", file=sys.stderr, flush=True)

    listener = cache(
        lambda speaker: Listener(mixtures(adapt="speaker" if speaker else "none"), training, test)
    )
    for seed in seeds:
        for name, (settings, _) in systems.items():
            if name != GMM:
                note(name, listener("speaker" in settings["adapt"]).hear(random_state=seed, **settings))
    if GMM in systems:
        note(GMM, mixtures(**systems[GMM][0]).fit(training).predict(test))

    means = {name: np.mean(runs[name], axis=0) for name in systems}
    heading(
        title, "System", "Mean", "Seeds", "Compared with", "Fewer errors", "95% interval of the difference"
    )
    for name, (_, baseline) in systems.items():
        if baseline is None:
            row(name, rate(means[name]), "", "", "", "")
            continue
        interval = difference_interval(means[name], means[baseline], column(test, "speaker"), seed=0)
        gain = percent(1 - means[name][:, 1:].sum() / means[baseline][:, 1:].sum())
        each = ", ".join(map(rate, runs[name]))
        row(name, rate(means[name]), each, baseline, f"{gain}%", " to ".join(map(percent, interval)))
    names, members = np.unique(column(test, "domain"), return_inverse=True)
    heading("By named domain", "System", *names, "All")
    for name, counts in means.items():
        row(name, *(rate(counts[members == place]) for place in range(len(names))), rate(counts))


def tables(args):
    training, test = (clips(args.data, split) for split in ("train", "test"))
    compare("The test sets", args.data, training, test, SYSTEMS, range(3))


def held_out(args):
    split = hold_out(clips(args.data, "train"))
    compare("Held-out speakers", args.data, *split, SYSTEMS, [0])


def codes(args):
    compare("Kinds of code, held-out speakers", args.data, *hold_out(clips(args.data, "train")), CODES, [0])


def cost(args):
    corpus = args.data / "speechocean"
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable, "-m", "audiolect", "speech", "train", corpus / "train.csv", "--acoustic", "dnn",
            "--lexicon", corpus / "lexicon.txt", "-o", Path(folder) / "model", "--jobs", "2",
        ]  # fmt: skip
        options = {"env": os.environ | {"AUDIOLECT_CACHE": folder}, "capture_output": True, "text": True}
        seconds, done = timed(lambda: subprocess.run(command, check=True, **options), repeats=1)
    # A child starts with its parent's peak, so this part comes before the others.
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    speeds = list(map(int, re.findall(r"(\d+) frames a second", done.stderr)))
    print(*re.findall(r"Training \d+ layers.*", done.stderr))
    heading(
        "`speechocean` on two cores, from an empty cache", "Seconds", "Peak MiB", "Epochs", "Frames a second"
    )
    row(f"{seconds:.0f}", f"{peak:.0f}", len(speeds), f"{np.median(speeds):.0f}")


PARTS = [cost, tables, held_out, codes]
