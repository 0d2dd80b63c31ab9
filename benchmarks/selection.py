"""Word error rates of recognisers trained on what `select` chooses, and on random choices of the same length.

The pool is the training part of `speechocean`, `an4` and `telephone`, and each named domain is a target in turn.
`select` hears the target through held-out training speakers, who are neither in the pool nor scored.
`held_out` scores further training speakers instead of the test sets: it is where the design is chosen.
"""

import numpy as np
from common import heading, percent, row
from speech_domains import SEARCH, clips, column, hold_out, pooled_lexicon

import audiolect as al
from audiolect.core.timeline import to_seconds
from audiolect.speech.language import estimate_language_model
from audiolect.speech.scoring import count_errors, difference_interval

HOURS = 0.5
DRAWS = 3


def corpus(some):
    return al.Corpus(tuple(clip.recording for clip in some))


def within(some, domain):
    return [clip for clip, name in zip(some, column(some, "domain"), strict=True) if name == domain]


def seconds(some):
    return np.array([to_seconds(clip.n_frames) for clip in some])


def random_choice(pool, seed):
    order = np.random.default_rng(seed).permutation(len(pool))
    return [
        pool[place] for place in order[: np.searchsorted(seconds(pool)[order].cumsum(), HOURS * 3600) + 1]
    ]


def table(title, data, pool, like, scored):
    lexicon = pooled_lexicon(data, pool)
    # One language model, of the whole pool's words, leaves the acoustic data as the only difference.
    sentences = [lexicon.words_of(clip.text) for clip in pool]
    language = estimate_language_model(sentences, lexicon, 3, whole_lexicon=True)

    def train(some):
        return al.SpeechRecogniser(lexicon, language, **SEARCH).fit(some)

    def errors(model, test):
        return count_errors([clip.text for clip in test], model.predict(test))

    def rate(counts):
        return counts[:, 1:].sum() / counts[:, 0].sum()

    rivals = [train(random_choice(pool, seed)) for seed in range(DRAWS)]
    heading(
        f"{title}: {HOURS} of {seconds(pool).sum() / 3600:.1f} hours",
        *(
            "Target",
            "Minutes of `--like`",
            "Target's share of the pool",
            "Of the selection",
            "Random draws",
            "Selected",
        ),
        *("Fewer errors", "95% interval of the difference"),
    )
    for domain in sorted(set(column(scored, "domain"))):
        test, heard = within(scored, domain), within(like, domain)
        chosen = [
            al.Clip(each) for each in al.select(corpus(pool), like=corpus(heard), hours=HOURS).recordings
        ]
        selected, draws = errors(train(chosen), test), [errors(rival, test) for rival in rivals]
        speakers = column(test, "speaker")
        blocks = speakers if len(set(speakers)) > 1 else range(len(test))
        row(
            f"`{domain}`",
            f"{seconds(heard).sum() / 60:.0f}",
            *(f"{seconds(within(some, domain)).sum() / seconds(some).sum():.0%}" for some in (pool, chosen)),
            ", ".join(percent(rate(draw)) for draw in draws),
            percent(rate(selected)),
            f"{1 - rate(selected) / rate(sum(draws)):.0%}",
            " to ".join(map(percent, difference_interval(DRAWS * selected, sum(draws), blocks, seed=0))),
        )


def test(args):
    pool, like = hold_out(clips(args.data, "train"))
    table("Test sets", args.data, pool, like, clips(args.data, "test"))


def held_out(args):
    others, like = hold_out(clips(args.data, "train"))
    pool, scored = hold_out(others)
    table("Held-out speakers", args.data, pool, like, scored)


PARTS = [test, held_out]
