"""How audio becomes frames. A model stores these, so it always sees what it was trained on."""

from dataclasses import dataclass, field

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END, SAMPLE_RATE, FrontEnd

__all__ = ["BANDS", "CEPSTRA", "SAMPLE_RATE", "FeatureSettings"]

CEPSTRA = 13


@stored("feature-settings")
@dataclass(frozen=True)
class FeatureSettings:
    """Cepstra with Δ and ΔΔ, from 40 mel bands of 25 ms frames of 16 kHz audio.

    kind : "mfcc", "plp", or "encoder" for the encoder's frames alone.
    range_db : Band energies are measured from the recording's own level and floored this far below it.
        That removes the volume and nothing else: the spectral shape of the channel stays.
        None keeps absolute energies, as Kaldi does.
    encoder : The name or the folder of a Hugging Face audio model, whose frames go beside the cepstra.
    layer : The encoder's layer, from 1. None is the middle one.
    speech : "keep"; "omit" leaves out the frames of speech; "confine" marks them, for a few units of their own.
    projection : Learned in training: reduces [an encoder's frame, 1] to its main directions.
    """

    kind: str = "mfcc"
    range_db: float | None = 60.0
    encoder: str | None = None
    layer: int | None = None
    speech: str = "keep"
    projection: Floats | None = field(default=None, compare=False, repr=False)
    front_end: FrontEnd = DEFAULT_FRONT_END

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
