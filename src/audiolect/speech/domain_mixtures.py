"""A copy of the mixtures for each domain, by MAP adaptation."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.store import MAX_UNPACKED_BYTES
from audiolect.models.gaussian import Mixtures
from audiolect.models.gaussian.updates import maximum_a_posteriori
from audiolect.runtime import resume
from audiolect.speech.discriminative import BoostedMmi
from audiolect.speech.projection import DIMENSIONS
from audiolect.speech.transcribed import Aligned


def check_room(n_domains: int, n_gaussians: int) -> None:
    """Each domain has all the Gaussians, and the model's file must still open."""
    size = n_domains * n_gaussians * (2 * DIMENSIONS + 1) * 8
    require(
        size < 0.9 * MAX_UNPACKED_BYTES,
        f"{n_domains} domains of {n_gaussians} Gaussians would take {size / 2**30:.1f} GiB; ask for fewer of either",
    )


def adapt_to_domains(
    aligned: Aligned, names: Sequence[str], pooled: Mixtures, relevance: float, mmi: BoostedMmi | None
) -> dict[str, Mixtures]:
    """`names` has each recording's domain. Places beyond them are copies, which are not used."""
    domains = np.array(names)

    def adapt(name: str) -> Mixtures:
        own = aligned.only(np.pad(domains == name, (0, aligned.speech.n_utterances - len(names))))
        adapted = maximum_a_posteriori(own.speech.statistics(pooled, own.states), relevance)
        # MAP draws the mixtures back towards maximum likelihood, so MMI has the last word.
        return mmi.step(adapted, own)[0] if mmi else adapted

    distinct = list(dict.fromkeys(names))
    return {
        name: resume.step(f"Domain {name}", partial(adapt, name))
        for name in progress.track(distinct, len(distinct), "Adapting to domains")
    }
