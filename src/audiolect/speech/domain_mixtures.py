"""Mixtures for each domain, by domain-adaptive training and then structural MAP.

A pooled model spends its Gaussians on telling the domains apart, and leaves each too few frames for MAP. So one
CMLLR transform for each domain first takes out what it can, and shared mixtures are grown afresh on what is left.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import MAX_UNPACKED_BYTES
from audiolect.models.gaussian import Mixtures, MixtureStatistics
from audiolect.models.gaussian.updates import maximum_a_posteriori
from audiolect.runtime import parallel, resume
from audiolect.speech.discriminative import BoostedMmi, train_discriminatively
from audiolect.speech.projection import DIMENSIONS
from audiolect.speech.speakers import SpeakerFitter
from audiolect.speech.training import flat_mixtures, reestimate
from audiolect.speech.transcribed import Aligned, Part

SAMPLE_FRAMES, DOMAIN_SAMPLE_FRAMES = 600_000, 30_000
"""The most frames that the transforms learn from: in all, and in one domain."""
SIZE_SHARES = (0.0, 0.0, 0.0, 0.5, 1.0)
"""Each estimate of the transforms has this share of the Gaussians. Single ones cannot hide the domains."""
STATE_RELEVANCE = 30.0
VARIANCE_RELEVANCE = 200.0
"""The frames that a prior counts as: for the shift of a state's means, and for any variance."""


class DomainMixtures(NamedTuple):
    """By the name of its domain, each transform of the frames and the mixtures that follow it."""

    transforms: dict[str, Doubles]
    mixtures: dict[str, Mixtures]


def check_room(n_domains: int, n_gaussians: int) -> None:
    """Each domain has all the Gaussians, and the model's file must still open."""
    size = n_domains * n_gaussians * (2 * DIMENSIONS + 1) * 8
    require(
        size < 0.9 * MAX_UNPACKED_BYTES,
        f"{n_domains} domains of {n_gaussians} Gaussians would take {size / 2**30:.1f} GiB; ask for fewer of either",
    )


def adapt_to_domains(
    aligned: Aligned,
    names: Sequence[str],
    n_states: int,
    n_gaussians: int,
    relevance: float,
    mmi: BoostedMmi | None,
    mmi_passes: int,
    rng: np.random.Generator,
) -> DomainMixtures:
    """`names` has each recording's domain. Places beyond them are copies, in the same order."""
    distinct, numbers = np.unique(names, return_inverse=True)
    domains, states = np.resize(numbers, aligned.speech.n_utterances), aligned.states
    transforms, shared = resume.step(
        "Domain-adaptive training", partial(_train_shared, aligned, domains, n_states, n_gaussians, rng), rng
    )
    aligned = Aligned(aligned.speech.by_groups(domains, transforms), states)
    if mmi:
        with resume.section("Shared mixtures"):
            shared = train_discriminatively(mmi, shared, aligned, mmi_passes)

    def adapt(number: int) -> Mixtures:
        own = aligned.only(domains == number)
        adapted = structural_map(own.speech.statistics(shared, own.states), relevance)
        # MAP draws the mixtures back towards maximum likelihood, so MMI has the last word.
        return mmi.step(adapted, own)[0] if mmi else adapted

    shown = progress.track(enumerate(distinct.tolist()), len(distinct), "Adapting to domains")
    mixtures = {name: resume.step(f"Domain {number}", partial(adapt, number)) for number, name in shown}
    return DomainMixtures(dict(zip(mixtures, transforms, strict=True)), mixtures)


def structural_map(statistics: MixtureStatistics, relevance: float) -> Mixtures:
    """Shift and scale each state's Gaussians together, and make that the prior of each (Shinoda and Lee, 2001)."""
    old, counts = statistics.mixtures, statistics.counts[:, None]
    errors = _of_state(old, (statistics.sums - counts * old.means) / old.variances)
    means = old.means + errors / _of_state(
        old, (counts + STATE_RELEVANCE * old.weights[:, None]) / old.variances
    )
    squares = (statistics.squares - 2 * statistics.sums * means + counts * means**2) / old.variances
    scales = (_of_state(old, squares) + VARIANCE_RELEVANCE) / (_of_state(old, counts) + VARIANCE_RELEVANCE)
    moved = replace(statistics, mixtures=replace(old, means=means, variances=old.variances * scales))
    variances = maximum_a_posteriori(moved, max(relevance, VARIANCE_RELEVANCE)).variances
    return replace(maximum_a_posteriori(moved, relevance), variances=variances)


def _train_shared(
    aligned: Aligned, domains: Integers, n_states: int, n_gaussians: int, rng: np.random.Generator
) -> tuple[Doubles, Mixtures]:
    """Return the (domains, dimensions, dimensions + 1) transforms, and mixtures for the frames that they give."""
    (speech, states), samples = aligned, _samples(aligned, domains)

    def advance(state: tuple[Doubles, Mixtures], number: int) -> tuple[Doubles, Mixtures]:
        transforms, mixtures = state
        size = round(SIZE_SHARES[number - 1] * n_gaussians)
        mixtures = reestimate(speech.by_groups(domains, transforms), states, mixtures, size, rng)
        fitter, items = SpeakerFitter(mixtures, with_pauses=True), list(zip(samples, transforms, strict=True))
        found = parallel.map_in_order(lambda item: fitter.transform(*item[0], item[1]), items, speech.jobs)
        return np.array(list(found)), mixtures

    first = np.tile(np.eye(DIMENSIONS, DIMENSIONS + 1), (len(samples), 1, 1)), flat_mixtures(speech, n_states)
    transforms, mixtures = resume.rounds("Shared mixtures", first, advance, len(SIZE_SHARES), rng, shown=True)
    speech = speech.by_groups(domains, transforms)
    mixtures = reestimate(speech, states, mixtures, 0, rng)
    # Each Gaussian's variances are drawn towards those of its state.
    counts = speech.statistics(mixtures, states).counts[:, None]
    usual = _of_state(mixtures, mixtures.weights[:, None] * mixtures.variances)
    variances = (counts * mixtures.variances + VARIANCE_RELEVANCE * usual) / (counts + VARIANCE_RELEVANCE)
    return transforms, replace(mixtures, variances=variances)


def _samples(aligned: Aligned, domains: Integers) -> list[tuple[Floats, Integers]]:
    """Return frames from all through each domain, with their states."""
    sizes = sum(
        np.bincount(domains[part.places], part.lengths, domains.max() + 1) for part in aligned.speech.parts
    )
    steps = np.ceil(sizes / min(DOMAIN_SAMPLE_FRAMES, SAMPLE_FRAMES / (domains.max() + 1))).astype(np.int64)
    found = aligned.speech.map(partial(_every_nth, domains, steps), aligned.states)
    frames, states, owners = map(np.concatenate, zip(*found, strict=True))
    return [(frames[owners == number], states[owners == number]) for number in range(len(steps))]


def _every_nth(
    domains: Integers, steps: Integers, part: Part, states: Integers
) -> tuple[Floats, Integers, Integers]:
    owners = domains[part.places].repeat(part.lengths)
    rows = np.arange(len(owners)) % steps[owners] == 0
    return part.frames.get()[rows], states[rows], owners[rows]


def _of_state(mixtures: Mixtures, values: Doubles) -> Doubles:
    """Return for each Gaussian the sum of the values over its state."""
    return np.repeat(mixtures.sum_by_state(values), mixtures.sizes, axis=0)
