"""The folds of `evaluate`, which keep together whatever would otherwise give a label away."""

import numpy as np

from audiolect.classify.copies import Fingerprints
from audiolect.classify.folds import related_groups, speakers_of, stratified_folds
from audiolect.classify.training import Examples
from audiolect.core import progress
from audiolect.core.arrays import Integers
from audiolect.core.errors import require


def assign_folds(
    examples: Examples, folds: int | str, cells: list[str], *, by_speaker: bool
) -> tuple[np.ndarray, str]:
    """Each recording's fold by name, where '' is always trained on, and how the folds were made.

    `cells` are of the column that names the folds, or of the one whose equal values stay in one made fold.
    """
    clips, settings = examples.clips, examples.settings
    audio = settings.inputs["audio"] and Fingerprints.of(clips, settings.jobs)
    copies = related_groups(clips, audio=audio, jobs=settings.jobs)
    speakers = speakers_of(clips, examples.labels) if by_speaker else [""] * len(clips)

    def joined(*columns: list[str]) -> Integers:
        return related_groups(clips, copies.tolist(), *columns, audio=False)

    if isinstance(folds, str):
        for what, groups in (("copies or cuts of one recording", copies.tolist()), ("a speaker", speakers)):
            pairs = {(group, cell) for group, cell in zip(groups, cells, strict=True) if group != ""}
            if split := len(pairs) - len({group for group, _ in pairs}):
                progress.say(
                    f"Column {folds!r} puts {what} in different folds {split} times, which flatters the result"
                )
        return np.array(cells), f"column {folds}"

    groups, kept = joined(cells), []
    require(
        2 <= folds <= groups.max() + 1,
        f"{folds} folds cannot be made: it takes at least 2, and there are {groups.max() + 1} independent "
        "recordings (copies, cuts of one file and a --group count once)",
    )
    if related := int((np.bincount(copies)[copies] > 1).sum()):
        kept.append(f"copies and cuts of one recording ({related} are such)")
    if any(cells):
        kept.append("each value of --group")
    if any(speakers) and (spoken := joined(cells, speakers)).max() > 0:
        groups, folds = spoken, min(folds, int(spoken.max()) + 1)
        kept.append(f"the recordings of each of {len(set(speakers) - {''})} speakers")
    elif any(speakers):
        progress.say("The speakers share copies, files or groups, so the folds cannot keep them apart")
    how = f"{folds} folds, which keep together {' and '.join(kept)}" if kept else f"{folds} folds"
    if kept:
        progress.say(f"Made {how}")
    labels = np.unique(examples.labels, return_inverse=True)[1]
    assigned = stratified_folds(labels, groups, folds, np.random.default_rng(settings.seed))
    require(
        all(len(np.unique(labels[assigned != fold])) > 1 for fold in range(folds)),
        f"with {how}, one would be trained on a single class. More independent recordings are needed"
        + ", or --group none" * any(speakers),
    )
    return (assigned + 1).astype(str), how
