from collections import Counter

import numpy as np
import pytest
from archive_material import RATE, noisy, tune

from audiolect import Clip
from audiolect.archive.fingerprints import quads
from audiolect.archive.fingerprints.matches import Match, joined
from audiolect.archive.fingerprints.peaks import (
    KNEE_HERTZ,
    PITCH_SCALE,
    STORED_PEAKS,
    TICKS,
    PeakPicker,
    fingerprint,
    transposed,
)


def peaks_of(samples, rate=RATE, blocks=1):
    picker = PeakPicker(rate)
    for block in np.array_split(samples, blocks):
        picker.hear(block)
    return picker.finish()


def pitch(hertz):
    return PITCH_SCALE * np.log1p(hertz / KNEE_HERTZ)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_planted_tones_are_the_first_peaks_in_the_stored_format(rate, rng):
    time, planted = np.arange(3 * rate) / rate, [(0.3, 110), (1.52, 997), (2.77, 3456)]
    tones = sum(
        np.exp(-(((time - at) / 0.04) ** 2)) * np.sin(2 * np.pi * hertz * time) for at, hertz in planted
    )
    for second, peak in enumerate(peaks_of(noisy(tones, 30, rng), rate)[:, 0]):
        at, hertz = planted[second]
        assert second * TICKS + (peak >> 10) + 0.5 == pytest.approx(at * TICKS, abs=0.6)
        assert peak & 1023 == pytest.approx(pitch(hertz), abs=0.6)


def test_peaks_depend_on_neither_the_blocks_nor_the_volume(rng):
    samples = noisy(tune(11.3, rng), 30, rng).astype(np.float32)
    whole = peaks_of(samples)
    np.testing.assert_array_equal(peaks_of(samples, blocks=37), whole)
    np.testing.assert_array_equal(fingerprint(Clip.from_samples(samples)), whole[:, :STORED_PEAKS])
    assert (np.sort(peaks_of(samples / 50)) == np.sort(whole)).mean() > 0.95
    assert not peaks_of(np.zeros(RATE)).any()


def test_a_transposed_pitch_is_that_of_the_transposed_frequency():
    hertz = KNEE_HERTZ * np.expm1(np.arange(1024) / PITCH_SCALE)
    for ratio in (0.89, 1.11):
        np.testing.assert_allclose(
            transposed(np.arange(1024), np.log(ratio)), pitch(ratio * hertz), atol=0.02
        )


def test_the_index_finds_the_quads_that_brute_force_does(rng):
    peaks = (
        rng.integers(TICKS, size=(9, STORED_PEAKS)) << 10 | rng.integers(30, 900, (9, STORED_PEAKS))
    ).astype("u2")
    peaks[4:6], peaks[2, 20:], peaks[-1] = peaks[:2], 0, 0

    def key(second, rank):
        tick, own = divmod(int(peaks[second, rank]), 1024)
        others = [
            (later * TICKS + (int(peak) >> 10) - tick, int(peak) & 1023)
            for other in range(STORED_PEAKS)
            for later, peak in enumerate(peaks[second : second + 2, other])
            if peak and (later, other) != (0, rank)
        ]
        zone = [(lag // 6, each // 6) for lag, each in others if 0 <= lag <= 24 and abs(each - own) <= 128]
        return (own // 6, *sorted(zone[:3])) if peaks[second, rank] and len(zone) >= 3 else None

    keys = {(second, rank): key(second, rank) for second in range(8) for rank in range(STORED_PEAKS)}
    expected = Counter(
        (second * quads.ANCHORS + rank, *asking, 0)
        for (second, rank), stored in keys.items()
        for asking, asked in keys.items()
        if rank < quads.ANCHORS and stored and stored == asked
    )
    found = quads.QuadIndex(peaks).hits(
        peaks, np.arange(8), slice(0, 1), quads.Effort(STORED_PEAKS, STORED_PEAKS, 3, 99)
    )
    assert Counter(map(tuple, found.tolist())) == expected
    assert len(expected) > 150


def test_a_fragment_that_crosses_a_line_is_not_joined_to_it():
    play, rest = (
        Match(0, (100, 1500), (7100, 8500), 900, 0.9),
        Match(0, (1900, 3300), (8900, 10300), 300, 0.3),
    )
    crossing = Match(0, (90, 400), (7060, 7400), 30, 0.3, 1.1)
    found = {match.here: match for match in joined([rest, crossing, play])}
    assert list(found) == [(90, 400), (100, 3300)]
    assert found[100, 3300][2:6] == ((7100, 10300), 1200, pytest.approx(0.6), 1)
