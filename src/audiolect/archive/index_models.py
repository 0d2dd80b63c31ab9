"""Which models an archive uses, and learning those that it lacks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.archive import models
from audiolect.archive.catalogue import Catalogue
from audiolect.archive.space import SoundSpace
from audiolect.archive.texture import textures
from audiolect.classify import Classifier
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError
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


class Teacher(NamedTuple):
    """Settles which models an archive uses, and learns those that are missing."""

    recordings: Sequence[Recording]
    units: int | None
    domains: int | str | None
    seconds: float
    seed: int
    jobs: int | None
    on_error: OnError

    def choose_models(self, catalogue: Catalogue, brought: Model | None, relearn: bool) -> models.Roles:
        with catalogue.reading() as connection:
            roles = {} if relearn else models.roles_of(connection)
        if brought is not None:
            roles = {role: name for role, name in roles.items() if role not in ("events", "classifier")}
            offered = list(tiers_of(brought))
            if isinstance(brought, Classifier):
                # It joins the units and domains that the user knows, and may have named.
                offered = [role for role in (*offered, "classifier") if role not in roles]
            roles |= dict.fromkeys(offered, models.keep(catalogue, brought))
        for tier, size in (("units", self.units), ("domains", self.domains)):
            if size is not None and tier in roles:
                progress.say(f"--{tier} is not used: the {tier} come from --model, or stay until --relearn")
        if {"space", "units", "domains"} - set(roles):
            roles = self._learn(catalogue, roles) | roles
        models.adopt(catalogue, roles)
        return roles

    def _learn(self, catalogue: Catalogue, roles: models.Roles) -> models.Roles:
        clips = sample_clips(self.recordings, self.seconds, self.seed, self.jobs)
        if not clips:
            for recording in self.recordings:
                try:
                    clips.append(read_clip(recording))
                    break
                except FileError as error:
                    self.on_error(error)
            else:
                raise AudiolectError("none of the recordings could be read")
        progress.say(f"Learning from {to_seconds(sum(clip.n_frames for clip in clips)) / 60:.1f} minutes")
        sample = np.concatenate([textures(clip.rows) for clip in clips])
        learned = {"space": models.keep(catalogue, SoundSpace.learn(sample))}
        if {"units", "domains"} - set(roles):
            discovery = Discovery(
                AcousticUnits(n_gaussians=_UNIT_GAUSSIANS, **given(n_units=self.units)),
                AcousticDomains(**given(n_domains=self.domains)),
                random_state=self.seed,
                n_jobs=self.jobs,
            )
            with resumable(
                "index", [self.units, self.domains, self.seed], (clip.recording for clip in clips)
            ):
                learned |= dict.fromkeys(("units", "domains"), models.keep(catalogue, discovery.fit(clips)))
        return learned
