"""Why a recording got its label: `predict --explain`."""

import numpy as np

from audiolect.classify import Classifier
from audiolect.core.timeline import Timeline
from audiolect.features import Clip

MOST_STRETCHES = 3


def explain(classifier: Classifier, clip: Clip, labels: list[str], *, audio: bool) -> tuple[str, str]:
    """Each source's share of the evidence for the labels, and the stretches that sound most like them."""
    chosen = np.isin(classifier.classes_.astype(str), labels)
    lead = {
        source: max(0.0, scores[0, chosen].mean() - scores[0].mean())
        for source, scores in classifier.source_scores([clip]).items()
    }
    ranked = sorted(lead, key=lambda source: -lead[source])
    sources = "; ".join(
        f"{source} {lead[source] / sum(lead.values()):.0%}" for source in ranked if lead[source]
    )
    if not audio:
        return sources, ""

    ends, scores = classifier.step_scores(clip)
    strength = scores[:, chosen].max(axis=1)
    runs = Timeline.of_steps(
        ends, (strength > max(0, 0.6 * strength.max())).astype(np.int64), ["", "telling"]
    )
    weights = np.add.reduceat(strength, np.append(0, ends.searchsorted(runs.ends[:-1], "right")))
    found = zip(weights, runs.segments("", clip.recording.start), strict=True)
    best = sorted((each for each in found if each[1].label), reverse=True)[:MOST_STRETCHES]
    return sources, "; ".join(f"{stretch.start:.1f} to {stretch.end:.1f} s" for _, stretch in best)
