"""What domains gain on `conditions`: AN4 in six simulated conditions.

`held_out` uses every sixth training speaker as the test, and is where the design was chosen.
"""

from functools import cache

from speech_domains import column, compare

import audiolect as al
from audiolect.models.ngram import read_arpa

NAMED = {"named conditions": {"adapt": "domain", "domains": "condition"}}
LATENT = {
    f"{count} latent domains": {"adapt": "domain", "domains": al.AcousticDomains(count)} for count in (16, 32)
}


@cache
def clips(corpora, split):
    return list(map(al.Clip, al.read_corpus(corpora / "conditions" / f"{split}.csv").recordings))


@cache
def recogniser(data, n_gaussians=None, n_states=None):
    lexicon, unigram = al.Lexicon.read(data / "an4/lexicon.txt"), read_arpa(data / "an4/unigram.arpa")
    return al.SpeechRecogniser(lexicon, unigram, n_gaussians=n_gaussians, n_states=n_states)


def table(title, model, args, systems):
    compare(title, model, clips(args.corpora, "train"), clips(args.corpora, "test"), "condition", systems)


def mixtures(args):
    table("The default size", recogniser(args.data), args, {"pooled": {}} | NAMED | LATENT)


def small(args):
    latent = {"8 latent domains": {"adapt": "domain", "domains": al.AcousticDomains(8)}}
    table("1,500 Gaussians", recogniser(args.data, 1500, 250), args, {"pooled": {}} | latent)


def network(args):
    systems = {"network": {"acoustic": "dnn"}, "64 latent domains": {"acoustic": "dnn", "adapt": "domain"}}
    table("The network", recogniser(args.data), args, systems)


def held_out(args):
    training = clips(args.corpora, "train")
    speakers = [name.partition("-")[0] for name in column(training, "speaker")]
    held = set(sorted(set(speakers))[2::6])
    sides = (
        [c for c, name in zip(training, speakers, strict=True) if (name in held) == out] for out in (0, 1)
    )
    compare(
        "Held-out speakers", recogniser.__wrapped__(args.data), *sides, "condition", {"pooled": {}} | LATENT
    )


PARTS = [mixtures, small, network, held_out]
