"""How audio becomes frames. A model stores these, so it always sees what it was trained on."""

from dataclasses import dataclass, field, replace
from typing import Self

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.features import pretrained
from audiolect.features.front_end import DEFAULT_FRONT_END, FrontEnd
from audiolect.features.snapshots import revision_of

CEPSTRA = 13
LIFTER = 22
DELTA_FRAMES = 2
"""On either side of a frame, in the regression that gives its Δ."""


@stored(
    "feature-settings",
    Migration(
        2,
        added={
            "front_end": FrontEnd(16_000, 20.0, 8000.0, 400, 0.97),
            "revision": pretrained.UNRECORDED,
            "speech_detector": pretrained.SILERO,
        },
    ),
    constants={"cepstra": CEPSTRA, "lifter": LIFTER, "delta_frames": DELTA_FRAMES} | pretrained.CONSTANTS,
)
@dataclass(frozen=True)
class FeatureSettings:
    """The frames that a model sees: 13 cepstra with their Δ and ΔΔ, and perhaps an encoder's frames.

    Parameters
    ----------
    kind : {"mfcc", "plp", "encoder"}, default="mfcc"
        The cepstra, or "encoder" for the encoder's frames alone.
    range_db : float or None, default=60.0
        Band energies are measured from the recording's own level and floored this far below it.
        That removes the volume and nothing else: the spectral shape of the channel stays.
        None keeps absolute energies, as Kaldi does.
    encoder : str, optional
        The name or the folder of a Hugging Face audio model, whose frames go beside the cepstra.
    layer : int, optional
        The encoder's layer, from 1. By default it is the middle one.
    speech : {"keep", "omit", "confine"}, default="keep"
        "omit" leaves out the frames of speech, and "confine" marks them, for a few units of their own.
    projection : ndarray of shape (encoder's width + 1, 32), optional
        Training sets it. It reduces [an encoder's frame, 1] to its main directions.
    front_end : FrontEnd, default=FrontEnd()
        The sample rate, the band and the window. An encoder always hears 16 kHz audio.
    revision : str, optional
        The encoder's commit on Hugging Face, or the digest of its folder. Training sets it, and the model
        then uses no other weights.
    speech_detector : {"sounds-1", "silero"}, default="sounds-1"
        What finds the speech: the detector of `timeline`, or Silero's, from the extra `speech-detector`.

    Examples
    --------
    >>> settings = audiolect.FeatureSettings("plp", front_end=audiolect.FrontEnd.for_band("300-3400"))
    >>> audiolect.Cepstra(settings).transform(["night.wav"])[0].shape[1]
    39
    """

    kind: str = "mfcc"
    range_db: float | None = 60.0
    encoder: str | None = None
    layer: int | None = None
    speech: str = "keep"
    projection: Floats | None = field(default=None, compare=False, repr=False)
    front_end: FrontEnd = DEFAULT_FRONT_END
    revision: str | None = None
    speech_detector: str = field(default=pretrained.OWN_DETECTOR, repr=False)

    def __post_init__(self) -> None:
        require(
            self.kind in ("mfcc", "plp", "encoder"), f"features are mfcc, plp or encoder, not {self.kind!r}"
        )
        require(self.range_db is None or self.range_db > 0, "range_db must be positive")
        require(
            self.encoder or (self.kind != "encoder" and self.layer is None), "name the encoder with --encoder"
        )
        require(
            self.speech in ("keep", "omit", "confine"),
            f"speech is keep, omit or confine, not {self.speech!r}",
        )
        require(
            self.speech_detector in (pretrained.OWN_DETECTOR, pretrained.SILERO),
            f"there is no speech detector {self.speech_detector!r}",
        )
        if not self.encoder:
            object.__setattr__(self, "revision", None)

    def pinned(self) -> Self:
        """These settings with the revision of the encoder's present weights, unless they have one."""
        if not self.encoder or self.revision not in (None, pretrained.UNRECORDED):
            return self
        return replace(self, revision=revision_of(self.encoder))
