"""The rows for the speech recogniser, which is trained on `an4`."""

from functools import partial

import jiwer
import numpy as np
from common import clock, timed
from speech_kaldi import SCALES, Kaldi

import audiolect as al
from timing import kaldi
from timing.inputs import Audio, write_table
from timing.runs import COLUMNS, both_ways
from timing.tables import Peer

PATIENCE = 25
"""Seconds after which Kaldi's training is stopped. `speech_kaldi.py` runs it to the end, and compares errors."""


class Impatient(Kaldi):
    deadline = np.inf

    def run(self, *commands):
        if clock() > self.deadline:
            raise TimeoutError
        super().run(*commands)


def speech(inputs):
    data = inputs.data / "an4"
    language = {"lexicon": data / "lexicon.txt", "lm": data / "unigram.arpa"}
    train, test = (
        Audio(inputs, f"`an4` {name}", partial(inputs.corpus, f"an4/{name}.csv"))
        for name in ("train", "test")
    )
    one = Audio(inputs, "one utterance", lambda: test.recordings[0].path)
    rows = inputs.scratch / "rows.csv"

    def model_path(acoustic):
        path = inputs.scratch / f"{acoustic}.recogniser"
        if not path.exists():
            al.train_speech(train.path, path, acoustic=acoustic, jobs=1, **language)
        return path

    def recipe(folder):
        """Ready to train at the size of our model."""
        folder.mkdir(exist_ok=True)
        ours, programs = al.load_model(model_path("gmm")), Impatient(inputs.kaldi, folder)
        clips = [al.Clip(each) for each in train.recordings]
        programs.write_speech("train", clips, ours)
        programs.write_language(ours.lexicon, language["lm"], clips)
        return programs, (ours.mixtures_.n_states, len(ours.mixtures_.weights))

    def training_peers():
        programs, size = recipe(inputs.fresh())
        start, stopped = clock(), False
        programs.deadline = start + PATIENCE * min(1, 2 * inputs.scale)
        try:
            programs.train(*size)
        except TimeoutError:
            stopped = True
        peer = Peer("Kaldi's recipe", clock() - start, program=True, at_least=stopped)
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
        ours, programs, (paths, share) = al.load_model(model_path("gmm")), trained_kaldi(), audio.waves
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

    def learn(acoustic, peers):
        output = inputs.scratch / f"{acoustic}.recogniser"
        return both_ways(
            inputs,
            "speech train",
            train.path,
            output=output,
            acoustic=acoustic,
            peers=peers,
            floor=train.floor,
            **language,
        )

    def apply(verb, acoustic, audio, peers):
        return both_ways(
            inputs,
            f"speech {verb}",
            model_path(acoustic),
            audio.path,
            output=rows,
            peers=peers,
            floor=audio.floor,
        )

    yield "`speech train`", train.name, partial(learn, "gmm", training_peers)
    for audio in (one, test, inputs.long):
        yield (
            "`speech decode`",
            audio.name,
            partial(apply, "decode", "gmm", audio, partial(decoding_peers, audio)),
        )
    yield "`speech align`", train.name, partial(apply, "align", "gmm", train, aligning_peers)
    yield "`speech score`", f"{inputs.count(10_000):,} sentences", partial(scoring, inputs)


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


PARTS = {"speech": ("Speech", COLUMNS, speech)}
