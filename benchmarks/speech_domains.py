"""Word error rates on a diverse corpus: pooled training, MAP to named domains, and MAP to latent domains.

The corpus is `speechocean`, `an4` and `telephone`. In `simulated`, each recording is given one of five
simulated conditions. The `held_out` parts use no test set: they are where the settings are chosen.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from common import heading, main, percent, row
from speech_conditions import CONDITIONS

import audiolect as al
from audiolect.features import SAMPLE_RATE
from audiolect.features.filterbank import log_mel_energies
from audiolect.io import read_lexicon, stream_audio
from audiolect.runtime import parallel
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.scoring import count_errors, difference_interval

CORPORA = ("speechocean", "an4", "telephone")
LATENT = (2, 4, 8, 16, 32, 64)
SEARCH = {"lm_weight": 12, "word_penalty": 40, "beam": 150, "max_active": 1000}
"""Chosen on the held-out speakers."""


@cache
def clips(data, split, degraded):
    recordings = [
        replace(each, columns={"domain": name, **each.columns, "corpus": name})
        for name in CORPORA
        for each in al.read_corpus(data / name / f"{split}.csv").recordings
    ]

    def degrade(place):
        recording, rng = recordings[place], np.random.default_rng([split == "test", place])
        condition = CONDITIONS[rng.integers(len(CONDITIONS))]
        samples = condition(np.concatenate(list(stream_audio(recording, SAMPLE_RATE))), rng)
        columns = {**recording.columns, "condition": condition.__name__}
        return al.Clip(replace(recording, columns=columns), log_mel_energies([samples]))

    if degraded:
        return list(parallel.map_in_order(degrade, range(len(recordings)), None))
    return [al.Clip(each) for each in recordings]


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


def table(title, data, training, test):
    model = SpeechRecogniser(pooled_lexicon(data, training), whole_lexicon=True, **SEARCH).fit(training)
    texts, corpora = [clip.text for clip in test], np.array(column(test, "corpus"))
    heading(title, "System", *CORPORA, "All", "Fewer errors", "95% interval of the difference")

    def report(name, counts):
        parts = [*(counts[corpora == corpus] for corpus in CORPORA), counts]
        rates = [percent(part[:, 1:].sum() / part[:, 0].sum()) for part in parts]
        interval = difference_interval(counts, pooled, column(test, "speaker"), seed=0)
        gain = percent(1 - counts[:, 1:].sum() / pooled[:, 1:].sum())
        row(name, *rates, f"{gain}%", " to ".join(map(percent, interval)))

    report("pooled", pooled := count_errors(texts, model.predict(test)))
    systems = {
        f"named: `{name}`": name for name in ("domain", "condition") if name in test[0].recording.columns
    }
    for name, domains in (
        systems | {f"{count} latent": al.AcousticDomains(count) for count in LATENT}
    ).items():
        model.set_params(adapt="domain", domains=domains).fit_domains(training)
        report(name, count_errors(texts, model.predict(test)))


def recorded(args):
    table("As recorded", args.data, clips(args.data, "train", False), clips(args.data, "test", False))


def simulated(args):
    table("Simulated conditions", args.data, clips(args.data, "train", True), clips(args.data, "test", True))


def recorded_held_out(args):
    table("As recorded, held-out speakers", args.data, *hold_out(clips(args.data, "train", False)))


def simulated_held_out(args):
    table("Simulated conditions, held-out speakers", args.data, *hold_out(clips(args.data, "train", True)))


if __name__ == "__main__":
    main(__doc__, [recorded, simulated, recorded_held_out, simulated_held_out])
