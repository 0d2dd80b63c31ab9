"""Which models an archive uses, and learning those that it lacks."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.archive import models
from audiolect.archive.catalogue import Catalogue, mark_changed, put_setting
from audiolect.archive.indexing.analysis import built_in_parts
from audiolect.archive.space import SoundSpace
from audiolect.classify import Classifier
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.domains import AcousticDomains, Discovery
from audiolect.io import Recording
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError
from audiolect.pipeline.loading import tiers_of
from audiolect.pipeline.loop import resumable
from audiolect.pipeline.options import given
from audiolect.pipeline.sample import read_clip, sample_clips
from audiolect.units import AcousticUnits

_UNIT_GAUSSIANS = 2  # Half of what `discover` uses, which halves the model and the time to transcribe.
_LEARNED_TIERS = ("units", "domains")


class ModelChoice(NamedTuple):
    """The options of `index` that settle which models an archive uses."""

    model: PathName | Model | None
    brought: Model | None
    """This is the `model`, loaded."""
    relearn: bool
    units: int | None
    domains: int | str | None
    seconds: float
    seed: int
    jobs: int | None
    on_error: OnError

    def adopt(self, catalogue: Catalogue, recordings: Sequence[Recording]) -> models.Roles:
        """Give the archive its models, learning those that it lacks. What earlier ones found is not touched."""
        with catalogue.reading() as connection:
            before = models.roles_of(connection)
        learned = {"space", *_LEARNED_TIERS}
        roles = {role: name for role, name in before.items() if not (self.relearn and role in learned)}
        if self.brought is not None:
            roles |= dict.fromkeys(_roles_for(self.brought, roles), models.keep(catalogue, self.model))
        for tier, size in zip(_LEARNED_TIERS, (self.units, self.domains), strict=True):
            if size is not None and tier in roles:
                progress.say(f"--{tier} is not used: the {tier} come from --model, or stay until --relearn")
        if learned - set(roles):
            roles = self._learn(catalogue, recordings, roles) | roles
        roles |= built_in_parts()
        if roles != before:
            with catalogue.writing() as connection:
                put_setting(connection, "models", json.dumps(roles))
                if roles["space"] != before.get("space"):
                    put_setting(connection, "laid_out", 0)
                mark_changed(connection)
        return roles

    def _learn(
        self, catalogue: Catalogue, recordings: Sequence[Recording], roles: models.Roles
    ) -> models.Roles:
        clips = sample_clips(recordings, self.seconds, self.seed, self.jobs)
        if not clips:
            for recording in recordings:
                try:
                    clips.append(read_clip(recording))
                    break
                except FileError as error:
                    self.on_error(error)
            else:
                raise AudiolectError("none of the recordings could be read")
        progress.say(f"Learning from {to_seconds(sum(clip.n_frames for clip in clips)) / 60:.1f} minutes")
        space = SoundSpace.learn([clip.rows for clip in clips], np.random.default_rng(self.seed))
        learned = {"space": models.keep(catalogue, space)}
        if set(_LEARNED_TIERS) - set(roles):
            discovery = Discovery(
                AcousticUnits(n_gaussians=_UNIT_GAUSSIANS, **given(n_units=self.units)),
                AcousticDomains(**given(n_domains=self.domains)),
                random_state=self.seed,
                n_jobs=self.jobs,
            )
            with resumable(
                "index", [self.units, self.domains, self.seed], (clip.recording for clip in clips)
            ):
                learned |= dict.fromkeys(_LEARNED_TIERS, models.keep(catalogue, discovery.fit(clips)))
        return learned


def _roles_for(model: Model, roles: models.Roles) -> list[str]:
    offered = [*tiers_of(model), *["classifier"] * isinstance(model, Classifier)]
    require(
        offered, "this model has no units, domains or classes to give; a recogniser goes with --transcribe"
    )
    if set(offered) <= set(_LEARNED_TIERS):
        return offered
    # A model with classes joins the units and domains that the user knows, and may have named.
    return [role for role in offered if role not in _LEARNED_TIERS or role not in roles]
