"""Word error rates on a diverse corpus: pooled training, and mixtures adapted to named and to latent domains.

The corpus is `speechocean`, `an4` and `telephone`. `recorded_held_out` uses no test set: it is where the settings
are chosen.
"""

from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
from common import heading, percent, row

import audiolect as al
from audiolect.io import read_lexicon
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.scoring import count_errors, difference_interval

CORPORA = ("speechocean", "an4", "telephone")
SEARCH = {"lm_weight": 12, "word_penalty": 40, "beam": 150, "max_active": 1000}
"""Chosen on the held-out speakers."""


@cache
def clips(data, split):
    return [
        al.Clip(replace(each, columns={"domain": name, **each.columns, "corpus": name}))
        for name in CORPORA
        for each in al.read_corpus(data / name / f"{split}.csv").recordings
    ]


def column(some, name):
    return [clip.recording.columns[name] for clip in some]


def hold_out(training):
    """Every eighth speaker. `telephone` has one speaker, so it gives every eighth prompt."""
    held = set(sorted(set(column(training, "speaker")))[3::8])
    chosen = [
        place % 8 == 0 if corpus == "telephone" else speaker in held
        for place, (corpus, speaker) in enumerate(
            zip(column(training, "corpus"), column(training, "speaker"), strict=True)
        )
    ]
    return [
        [clip for clip, out in zip(training, chosen, strict=True) if out == side] for side in (False, True)
    ]


def pooled_lexicon(data, training):
    """The corpora's own lexicons, and CMUdict for the other words of the training transcripts."""
    own = [read_lexicon(data / name / "lexicon.txt") for name in CORPORA[:2]]
    lacking = Lexicon.merged(own).missing(clip.text.split() for clip in training)
    cmudict = read_lexicon(data / "cmudict" / "cmudict.dict.gz")
    return Lexicon.merged(
        [*own, {word: cmudict[word.lower()] for word in lacking if word.lower() in cmudict}]
    )


def compare(title, model, training, test, by, systems):
    """Fit the pooled mixtures once, and then each system's last stage. The first system is the baseline."""
    texts, groups, baseline = [clip.text for clip in test], np.array(column(test, by)), None
    heading(title, "System", *dict.fromkeys(groups), "All", "Fewer errors", "95% interval of the difference")
    if not hasattr(model, "mixtures_"):
        model.fit(training)
    for name, settings in systems.items():
        system = copy(model).set_params(**settings)
        counts = count_errors(texts, (system.fit_domains(training) if settings else system).predict(test))
        baseline = counts if baseline is None else baseline
        parts = [*(counts[groups == group] for group in dict.fromkeys(groups)), counts]
        # In `conditions`, a speaker's name ends with the condition.
        speakers = [speaker.partition("-")[0] for speaker in column(test, "speaker")]
        interval = " to ".join(map(percent, difference_interval(counts, baseline, speakers, seed=0)))
        gain = (
            ["", ""]
            if counts is baseline
            else [f"{percent(1 - counts[:, 1:].sum() / baseline[:, 1:].sum())}%", interval]
        )
        row(name, *(percent(part[:, 1:].sum() / part[:, 0].sum()) for part in parts), *gain)


def table(title, data, training, test):
    model = SpeechRecogniser(pooled_lexicon(data, training), whole_lexicon=True, **SEARCH)
    systems = {
        "pooled": {},
        "named": {"adapt": "domain", "domains": "domain"},
        "16 latent": {"adapt": "domain"},
    }
    compare(title, model, training, test, "corpus", systems)


def recorded(args):
    table("As recorded", args.data, clips(args.data, "train"), clips(args.data, "test"))


def recorded_held_out(args):
    table("As recorded, held-out speakers", args.data, *hold_out(clips(args.data, "train")))


PARTS = [recorded, recorded_held_out]
