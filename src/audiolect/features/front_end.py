"""The constants that turn samples into band energies, for any rate and band."""

import math
import re
from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.errors import UsageError, require
from audiolect.core.store import stored
from audiolect.core.timeline import FRAMES_PER_SECOND

SAMPLE_RATE = 16_000
BANDS = 40
RATES = (
    1_000, 2_000, 4_000, 8_000, 16_000, 24_000, 32_000, 44_100, 48_000, 64_000, 96_000, 128_000, 192_000,
    250_000, 256_000, 300_000, 384_000, 500_000, 768_000, 1_000_000, 1_536_000, 3_000_000,
)  # fmt: skip
"""Recorders' usual rates that give a frame a whole number of samples."""
MEL_CORNER_HZ = 700
WINDOW_POWER = 0.85
"""The window is Hann's raised to this power."""
CONSTANTS = {
    "bands": BANDS,
    "frames_per_second": FRAMES_PER_SECOND,
    "mel_corner_hz": MEL_CORNER_HZ,
    "window_power": WINDOW_POWER,
}
_SHORTEST_WINDOW, _LONGEST_WINDOW = 32, 8192
_HERTZ = r"\s*(\d+\.?\d*|\.\d+)\s*(k?)(hz)?\s*"

Band = str | tuple[float, float]
"""The lowest and the highest frequency in hertz: a pair, or text such as "300-3400" or "20k-120k"."""


@stored("front-end", constants=CONSTANTS)
@dataclass(frozen=True)
class FrontEnd:
    """How samples become 40 log mel energies, 100 times a second. The default is Kaldi's for 16 kHz speech.

    `FrontEnd.for_band` and `choose_front_end` work out the parameters for other sounds.

    Parameters
    ----------
    sample_rate : int, default=16000
        Recordings are brought to this rate, a multiple of 100 Hz.
    low_hz, high_hz : float, default=20.0, 8000.0
        The band that the mel filters cover.
    window : int, default=400
        The samples in one spectrum. If they last under 20 ms, a frame is the mean of several spectra that
        overlap by half, so that no click falls between two frames.
    pre_emphasis : float, default=0.97
        The share of the previous sample that is taken from each.
    least_rate : int, default=0
        A recording with a lower sample rate is refused, since it cannot hold the sounds of the band.

    Examples
    --------
    >>> bats = audiolect.FrontEnd.for_band("20k-120k")
    >>> bats.sample_rate, bats.window
    (250000, 256)
    """

    sample_rate: int = SAMPLE_RATE
    low_hz: float = 20.0
    high_hz: float = 8000.0
    window: int = 400
    pre_emphasis: float = 0.97
    least_rate: int = 0

    def __post_init__(self) -> None:
        require(
            RATES[0] <= self.sample_rate <= RATES[-1] and self.sample_rate % FRAMES_PER_SECOND == 0,
            f"a front end's rate is a multiple of 100 Hz from 1 kHz to 3 MHz, not {self.sample_rate}",
        )
        require(
            0 <= self.low_hz < self.high_hz <= self.sample_rate / 2,
            f"a rate of {self.sample_rate} Hz cannot hold the band {self}",
        )
        require(
            _SHORTEST_WINDOW <= self.window <= _LONGEST_WINDOW,
            f"a window has {_SHORTEST_WINDOW} to {_LONGEST_WINDOW} samples, not {self.window}",
        )
        require(0 <= self.pre_emphasis <= 1, "pre_emphasis is from 0 to 1")

    @classmethod
    def for_band(cls, band: Band, recorded_at: int | None = None) -> "FrontEnd":
        """The front end for a band, with a window just long enough to tell its closest filters apart.

        Parameters
        ----------
        band : str or (float, float)
            In hertz, such as "300-3400", "20k-120k" or (10, 250).
        recorded_at : int, optional
            The recordings' own rate. It is kept where that is quicker than resampling.
        """
        low, high = parse_band(band)
        if (low, high) == (cls.low_hz, cls.high_hz):
            return cls()
        rate = next(rate for rate in RATES if rate >= 2 * high)
        if recorded_at in RATES and rate <= recorded_at < 2 * rate:
            rate = recorded_at
        closest = np.diff(to_hertz(np.linspace(to_mel(low), to_mel(high), BANDS + 2)))[0]
        # A narrow band of high sounds needs its timing more than it needs 40 distinct filters.
        seconds = min(1.1 / closest, float(np.clip(100 / high, 0.025, 0.5)))
        window = int(np.clip(2 ** round(math.log2(seconds * rate)), _SHORTEST_WINDOW, _LONGEST_WINDOW))
        # Resampling spoils the top tenth in any case, and so 44.1 kHz may stand in for 48.
        return cls(rate, low, high, window, least_rate=round(2 * max(0.9 * high, (low + high) / 2)))

    @property
    def hop(self) -> int:
        """The samples from one frame to the next."""
        return self.sample_rate // FRAMES_PER_SECOND

    def band_edges(self) -> Doubles:
        """BANDS + 2 points on the mel scale. Band b rises from point b, and falls to point b + 2."""
        return np.linspace(to_mel(self.low_hz), to_mel(self.high_hz), BANDS + 2)

    def band_centres(self) -> Doubles:
        """Where each band peaks, in hertz."""
        return to_hertz(self.band_edges()[1:-1])

    def __str__(self) -> str:
        unit, name = (1000, "kHz") if self.low_hz >= 1000 else (1, "Hz")
        return f"{self.low_hz / unit:.10g}-{self.high_hz / unit:.10g} {name}"


DEFAULT_FRONT_END = FrontEnd()


def to_mel(hertz: Doubles | float) -> Doubles:
    return np.asarray(1127.0 * np.log1p(np.asarray(hertz) / MEL_CORNER_HZ))


def to_hertz(mels: Doubles) -> Doubles:
    return np.asarray(MEL_CORNER_HZ * np.expm1(mels / 1127))


def parse_band(band: Band) -> tuple[float, float]:
    """The two frequencies in hertz."""
    advice = f"a band is LOW-HIGH in hertz, such as 300-3400 or 20k-120k, not {band!r}"
    if isinstance(band, str):
        if not (typed := re.fullmatch(f"{_HERTZ}[-–]{_HERTZ}", band.lower())):
            raise UsageError(advice)
        low, high = (float(typed[at]) * (1000 if typed[at + 1] else 1) for at in (1, 4))
        if typed[5] and not (typed[2] or typed[3]) and 0 < 1000 * low < high:
            require(typed[6], f"{band} is ambiguous: write {typed[1]}k-{typed[4]}k or {typed[1]}-{high:.0f}")
            low *= 1000  # As in "20-120 kHz".
    else:
        try:
            low, high = map(float, band)
        except (TypeError, ValueError):
            raise UsageError(advice) from None
    require(0 <= low < high, advice)
    require(high <= RATES[-1] / 2, f"a band ends at {RATES[-1] // 2000} kHz at most")
    return low, high
