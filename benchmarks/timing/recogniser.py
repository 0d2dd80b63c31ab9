"""The rows for the speech recogniser, which is trained on `an4`."""

from functools import partial

import jiwer
import numpy as np
from common import timed
from speech_kaldi import SCALES, Kaldi

import audiolect as al
from timing import kaldi
from timing.inputs import Audio, write_table
from timing.runs import COLUMNS, both_ways
from timing.tables import Peer

EPOCHS = 4
"""Too few for an early stop, so the arithmetic is known."""


class An4:
    """The corpus, and our recognisers of it."""

    def __init__(self, inputs, acoustic, **options):
        data, self._inputs = inputs.data / "an4", inputs
        self.options = {
            "lexicon": data / "lexicon.txt",
            "lm": data / "unigram.arpa",
            "acoustic": acoustic,
            **options,
        }
        self.train, self.test = (
            Audio(inputs, f"`an4` {name}", partial(inputs.corpus, f"an4/{name}.csv"))
            for name in ("train", "test")
        )
        self.one = Audio(inputs, "one utterance", lambda: self.test.recordings[0].path)
        self._path = inputs.scratch / f"{acoustic}.recogniser"

    def model_path(self):
        """The row that trains it leaves it here. Without that row, it is trained now."""
        if not self._path.exists():
            al.train_speech(self.train.path, self._path, jobs=1, **self.options)
        return self._path

    def model(self):
        return al.load_model(self.model_path())

    def learn(self, peers=list, flops=lambda: 0):
        return both_ways(
            self._inputs, "speech train", self.train.path, output=self._path, peers=peers,
            floor=lambda: self.train.floor(flops()), **self.options,
        )  # fmt: skip

    def apply(self, verb, audio, peers=list, flops=lambda: 0):
        return both_ways(
            self._inputs, f"speech {verb}", self.model_path(), audio.path, output=self._inputs.scratch / "rows.csv",
            peers=peers, floor=lambda: audio.floor(flops()),
        )  # fmt: skip


def mixtures(inputs):
    an4 = An4(inputs, "gmm")
    train = an4.train

    def recipe(folder):
        """Ready to train at the size of our model."""
        folder.mkdir(exist_ok=True)
        ours, programs = an4.model(), Kaldi(inputs.kaldi, folder)
        clips = [al.Clip(each) for each in train.recordings]
        programs.write_speech("train", clips, ours)
        programs.write_language(ours.lexicon, an4.options["lm"], clips)
        return programs, (ours.mixtures_.n_states, len(ours.mixtures_.weights))

    def training_peers():
        programs, size = recipe(inputs.fresh())
        peer = Peer("Kaldi, as many passes", timed(partial(programs.train, *size), 1)[0], program=True)
        return [peer.after(kaldi.mfcc(inputs, train).seconds)]

    def write_kaldi_model(folder):
        programs, size = recipe(folder)
        programs.train(*size)
        programs.run(
            "compile-graph --read-disambig-syms=marks --self-loop-scale=0.1 tree mdl Lmarked.fst G.fst HCLG.fst"
        )

    def trained_kaldi():
        return Kaldi(inputs.kaldi, inputs.kept("kaldi", write_kaldi_model))

    def decoding_peers(audio):
        """At beam 10, where it makes more errors than we do."""
        ours, programs, (paths, share) = an4.model(), trained_kaldi(), audio.waves
        programs.write_speech("test", [al.Clip(al.Recording(path)) for path in paths], ours)
        search = (
            f"gmm-decode-faster --beam=10 --acoustic-scale={1 / ours.lm_weight} mdl HCLG.fst ark:- ark:heard"
        )
        seconds = timed(lambda: programs.run(f"{programs.project('test', '-')} | {search}"), 1)[0]
        peer = Peer("`gmm-decode-faster`, beam 10", seconds / share, share, program=True)
        return [peer.after(kaldi.mfcc(inputs, audio).seconds)]

    def aligning_peers():
        programs = trained_kaldi()
        align = f"gmm-align {SCALES} --beam=10 --retry-beam=40 tree mdl L.fst ark:- ark:text ark:aligned"
        seconds = timed(lambda: programs.run(f"{programs.project('train', '-')} | {align}"), 1)[0]
        return [Peer("`gmm-align`", seconds, program=True).after(kaldi.mfcc(inputs, train).seconds)]

    yield "`speech train`", train.name, partial(an4.learn, training_peers)
    for audio in (an4.one, an4.test, inputs.long):
        yield (
            "`speech decode`",
            audio.name,
            partial(an4.apply, "decode", audio, partial(decoding_peers, audio)),
        )
    yield "`speech align`", train.name, partial(an4.apply, "align", train, aligning_peers)
    yield "`speech score`", f"{inputs.count(10_000):,} sentences", partial(scoring, inputs)


def network(inputs):
    an4 = An4(inputs, "dnn", epochs=EPOCHS)

    def flops(passes=1):
        """For one frame. A step of training is three passes through the weights."""
        return passes * 2 * sum(each.size for each in an4.model().perceptron_.weights)

    yield (
        f"`speech train --epochs {EPOCHS}`",
        an4.train.name,
        partial(an4.learn, flops=partial(flops, 3 * EPOCHS)),
    )
    for audio in (an4.one, an4.test, inputs.long):
        yield "`speech decode`", audio.name, partial(an4.apply, "decode", audio, flops=flops)
    yield "`speech align`", an4.train.name, partial(an4.apply, "align", an4.train, flops=flops)


def scoring(inputs):
    """Real sentences, with a simulated error in one word of five."""
    rng, folder = np.random.default_rng(0), inputs.fresh()
    sentences = al.read_corpus(inputs.data / "speechocean/train.csv").column("text")
    words = " ".join(sentences).split()
    references = [
        " ".join(sentences[i] for i in pair)
        for pair in rng.integers(len(sentences), size=(inputs.count(10_000), 2))
    ]
    hypotheses = [
        " ".join(words[rng.integers(len(words))] if rng.random() < 0.2 else word for word in text.split())
        for text in references
    ]
    programs = kaldi.Programs(inputs)
    for name, texts in (("reference", references), ("hypotheses", hypotheses)):
        write_table(
            folder / f"{name}.csv", [{"path": f"{i}.wav", "text": text} for i, text in enumerate(texts)]
        )
        programs.write(name, (f"u{i:05} {text}" for i, text in enumerate(texts)))

    def peers():
        library = Peer("jiwer", timed(lambda: jiwer.process_words(references, hypotheses))[0])
        return [library, programs.peer("compute-wer --text ark:reference ark:hypotheses")]

    tables = folder / "reference.csv", folder / "hypotheses.csv"
    return both_ways(inputs, "speech score", *tables, output=folder / "errors.csv", peers=peers)


PARTS = {
    "speech": ("Speech, with mixtures", COLUMNS, mixtures),
    "network": ("Speech, with `--acoustic dnn`; no recipe for Kaldi's networks is set up", COLUMNS, network),
}
