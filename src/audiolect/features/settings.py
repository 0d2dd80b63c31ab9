"""How audio becomes frames. A model stores these, so it always sees what it was trained on."""

from dataclasses import dataclass

from audiolect.errors import require
from audiolect.store import stored

SAMPLE_RATE = 16_000
BANDS = 40
CEPSTRA = 13


@stored("feature-settings")
@dataclass(frozen=True)
class FeatureSettings:
    """Cepstra with Δ and ΔΔ, from `bands` mel bands of 25 ms frames of 16 kHz audio.

    kind : "mfcc" or "plp".
    range_db : Band energies are measured from the recording's own level and floored this far below it.
        That removes the volume and nothing else: the spectral shape of the channel stays.
        None keeps absolute energies, as Kaldi does.
    """

    kind: str = "mfcc"
    range_db: float | None = 60.0

    def __post_init__(self) -> None:
        require(self.kind in ("mfcc", "plp"), f"features are 'mfcc' or 'plp', not {self.kind!r}")
        require(self.range_db is None or self.range_db > 0, "range_db must be positive")
