"""Word error rates on `an4` with its unigram model.

`held_out` uses only the training set, in four folds of speakers: it is where the settings are chosen.
"""

import numpy as np
from common import heading, row

import audiolect as al
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.scoring import count_errors

SYSTEMS = {
    "`--states 1` (monophones)": {"n_states": 1},
    "default": {},
    "`--mllr`": {"mllr": True},
    "`--mmi 4`": {"mmi_passes": 4},
    "`--warp`": {"warp": True},
    "`--adapt speaker`": {"adapt": "speaker"},
    "`--adapt speaker --mllr`": {"adapt": "speaker", "mllr": True},
    "`--adapt speaker --mmi 4`": {"adapt": "speaker", "mmi_passes": 4},
    "`--acoustic dnn`": {"acoustic": "dnn"},
    "`--acoustic dnn --adapt speaker`": {"acoustic": "dnn", "adapt": "speaker"},
}
SEEDS = range(3)
FOLDS = 4


def read(data, split):
    return [al.Clip(each) for each in al.read_corpus(data / "an4" / f"{split}.csv").recordings]


def errors(data, training, test, **settings):
    """The number of errors and of words."""
    lexicon, unigram = Lexicon.read(data / "an4/lexicon.txt"), al.read_arpa(data / "an4/unigram.arpa")
    heard = SpeechRecogniser(lexicon, unigram, **settings).fit(training).predict(test)
    counts = count_errors([clip.text for clip in test], heard)
    return np.array([counts[:, 1:].sum(), counts[:, 0].sum()])


def rate(counts):
    return f"{100 * counts[0] / counts[1]:.2f}"


def held_out(args):
    clips = np.array(read(args.data, "train"))
    folds = np.unique([clip.recording.columns["speaker"] for clip in clips], return_inverse=True)[1] % FOLDS
    heading("Speakers held out from training", "System", "Word errors, %")
    for name, settings in SYSTEMS.items():
        parts = (errors(args.data, clips[folds != k], clips[folds == k], **settings) for k in range(FOLDS))
        row(name, rate(sum(parts)))


def test(args):
    clips = read(args.data, "train"), read(args.data, "test")
    heading("The test set", "System", *(f"Seed {seed}" for seed in SEEDS), "Mean")
    for name, settings in SYSTEMS.items():
        counts = [errors(args.data, *clips, random_state=seed, **settings) for seed in SEEDS]
        row(name, *map(rate, counts), rate(sum(counts)))


PARTS = [held_out, test]
