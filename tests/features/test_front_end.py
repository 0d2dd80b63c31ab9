import wave

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from audiolect import (
    AcousticUnits,
    Clip,
    FeatureSettings,
    FileError,
    Recording,
    UsageError,
    extract_features,
    load_model,
)
from audiolect.features import (
    NATS_PER_DB,
    FrontEnd,
    as_clip,
    as_list,
    cache,
    choose_front_end,
    clips,
    load_frames,
)
from audiolect.features.filterbank import log_mel_energies
from audiolect.features.front_end import parse_band, to_mel
from audiolect.pipeline.inputs import as_corpus
from audiolect.pipeline.loading import front_end_of

BATS = FrontEnd.for_band("20k-120k")
BANDS = ["20k-120k", "20-22050", "10-250", "15k-250k", "38k-42k", "0-500", "300-3400", "3000-3100"]


def saved(path, samples, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples / abs(samples).max() * 20_000).astype("<i2").tobytes())
    return path


def rumble(count, rate, rng):
    """Noise that falls steeply above 1 kHz, over a faint flat floor."""
    low = signal.sosfilt(signal.butter(2, min(1000, rate / 8), fs=rate, output="sos"), rng.normal(size=count))
    return low / low.std() + 0.01 * rng.normal(size=count)


def calling(rate, hertz, seconds, rng, *, length=2.0, count=6, gain=0.3):
    """Falling calls that are fainter than the low noise under them."""
    samples, time = rumble(round(length * rate), rate, rng), np.arange(round(seconds * rate)) / rate
    call = gain * np.hanning(len(time)) * signal.chirp(time, 1.1 * hertz, seconds, 0.9 * hertz)
    for start in rng.integers(len(samples) - len(call), size=count):
        samples[start : start + len(call)] += call
    return samples, rate


def plain_energies(samples, front_end):
    length, hop = front_end.window, front_end.hop
    spectra, edges = -(-2 * hop // length), front_end.band_edges()
    offsets = np.arange(spectra) * hop // spectra
    padded = np.pad(samples.astype(float), ((length + offsets[-1] - hop) // 2, length + hop), "symmetric")
    starts = np.arange((len(samples) + hop // 2) // hop)[:, None] * hop + offsets
    frames = padded[starts[..., None] + np.arange(length)]
    frames -= frames.mean(axis=-1, keepdims=True)
    frames -= 0.97 * np.concatenate([frames[..., :1], frames[..., :-1]], axis=-1)
    power = (abs(np.fft.rfft(frames * np.hanning(length) ** 0.85 * 32768)) ** 2).mean(axis=1)
    mels = to_mel(np.fft.rfftfreq(length, 1 / front_end.sample_rate))
    filters = np.array([np.interp(mels, edges[b : b + 3], [0, 1, 0]) for b in range(40)])
    return np.log(power @ filters.T * 400 * 512 / length**2)


@pytest.mark.parametrize("band", ["20k-120k", "20-22050", "10-250", "15k-250k"])
@pytest.mark.parametrize("seconds", [0.1, 0.777])
def test_any_band_equals_a_plain_computation(band, seconds, rng):
    front_end = FrontEnd.for_band(band)
    samples = rng.normal(size=round(seconds * front_end.sample_rate)).astype(np.float32)
    ours = log_mel_energies([samples], front_end)
    assert len(ours) == round(100 * seconds)
    # The lowest filter is widened to a whole bin if it is narrower.
    np.testing.assert_allclose(ours[:, 1:40], plain_energies(samples, front_end)[:, 1:], atol=2e-3)


@given(st.sampled_from(BANDS), st.lists(st.floats(0, 1), max_size=5), st.floats(0, 0.6))
def test_blocks_of_any_size_give_the_same_frames_in_any_band(band, cuts, seconds):
    front_end = FrontEnd.for_band(band)
    samples = np.random.default_rng(0).normal(size=round(seconds * front_end.sample_rate)).astype(np.float32)
    whole = log_mel_energies([samples], front_end)
    blocks = np.split(samples, sorted(round(cut * len(samples)) for cut in cuts))
    np.testing.assert_array_equal(log_mel_energies(blocks, front_end), whole)
    assert (whole > 0).all()


def test_a_click_is_as_loud_wherever_it_falls():
    totals = []
    for start in range(25_000, 27_500, 37):
        samples = np.zeros(50_000, np.float32)
        samples[start : start + 50] = np.hanning(50) * np.sin(np.arange(50))
        totals.append(np.log(np.exp(log_mel_energies([samples], BATS)[:, 40]).sum()))
    assert np.ptp(totals) < 3 * NATS_PER_DB


def test_low_calls_a_few_hertz_apart_fall_in_different_bands():
    front_end, time = FrontEnd.for_band("10-250"), np.arange(2000) / 1000
    peaks = [
        log_mel_energies([np.sin(2 * np.pi * hertz * time)], front_end)[100, :40].argmax()
        for hertz in (15, 21, 27)
    ]
    np.testing.assert_allclose(front_end.band_centres()[peaks], [15, 21, 27], atol=3)


@pytest.mark.parametrize(
    "band", ["20000-120000", "20k-120k", "20kHz – 120 kHz", "20-120 kHz", "20000-120K", (20e3, 120_000)]
)
def test_a_band_as_users_write_it(band):
    assert parse_band(band) == (20_000, 120_000)


@pytest.mark.parametrize("band", ["", "8000", "9-1", "-5-100", "a-b", "20-120k", "1-9999k", (1, np.nan), 5])
def test_a_bad_band_is_refused(band):
    with pytest.raises(UsageError):
        FrontEnd.for_band(band)


@pytest.mark.parametrize(
    ("rate", "pitches", "seconds"),
    [
        (250_000, [25_000, 45_000, 80_000], 0.004),
        (500_000, [40_000, 110_000], 0.003),
        (192_000, [30_000, 55_000], 0.005),
        (44_100, [9_500, 14_000], 0.1),
        (48_000, [12_000, 18_000], 1.9),
        (48_000, [3_000, 5_000, 12_000], 0.1),
    ],
)
def test_the_chosen_band_holds_high_calls(rate, pitches, seconds, rng):
    chosen = choose_front_end([calling(rate, hertz, seconds, rng) for hertz in pitches * 2], jobs=1)
    assert chosen.low_hz < 0.9 * min(pitches) and 1.1 * max(pitches) < chosen.high_hz <= rate / 2
    assert min(pitches) < 8000 or chosen.low_hz > min(pitches) / 3


@pytest.mark.parametrize("rate", [1_000, 8_000, 44_100])
def test_the_chosen_band_narrows_to_low_calls(rate, rng):
    sounds = [calling(rate, hertz, 1, rng, length=4, count=1, gain=8) for hertz in (25, 40, 60)]
    chosen = choose_front_end(sounds, jobs=1)
    assert chosen.low_hz < 20 and 66 < chosen.high_hz <= 700


@pytest.mark.parametrize("rate", [8_000, 16_000, 22_050, 44_100, 48_000, 192_000])
def test_ordinary_sounds_keep_the_default_at_any_rate(rate, rng):
    sounds = [calling(rate, hertz, 0.2, rng) for hertz in (1500, 3000)]
    hiss = signal.resample(rng.normal(size=2 * min(rate, 40_000)), 2 * rate)
    claps = rumble(2 * rate, rate, rng) + hiss * np.sin(np.arange(2 * rate) * np.pi / rate) ** 200
    assert choose_front_end([*sounds, (claps, rate), (np.zeros(rate), rate)], jobs=1) == FrontEnd()


def test_rare_calls_are_found_by_their_labelled_stretches(tmp_path, rng):
    samples = rumble(48_000 * 60, 48_000, rng)
    samples[48_000 * 31 : 48_000 * 31 + 2400] += 0.3 * np.sin(2 * np.pi * np.arange(2400) / 4)
    path = saved(tmp_path / "night.wav", samples, 48_000)
    cut = Recording(path, start=31, end=31.05, columns={"label": "cricket"})
    chosen = choose_front_end([Recording(path), cut, Recording(tmp_path / "missing.wav")], jobs=1)
    assert chosen.low_hz < 12_000 < chosen.high_hz


def test_a_rate_that_cannot_hold_the_band_is_refused(tmp_path, rng):
    path = saved(tmp_path / "phone.wav", rng.normal(size=44_100), 44_100)
    for audio in (path, (rng.normal(size=44_100), 44_100)):
        with pytest.raises(FileError, match="nothing above 22050 Hz, but the band is 20-120 kHz"):
            load_frames(audio, FeatureSettings(front_end=BATS))
    with pytest.raises(UsageError, match="nothing above 22050 Hz"):
        choose_front_end([path], "20k-120k")


def test_a_model_sees_its_own_front_end_whatever_it_is_given(tmp_path, rng):
    paths = [saved(tmp_path / f"{k}.wav", *calling(250_000, 1000 * k, 0.05, rng)) for k in (30, 60)]
    AcousticUnits(4, n_rounds=1, features=FeatureSettings(front_end=BATS)).fit(paths).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert front_end_of(model) == BATS
    own = Clip(Recording(paths[0]), front_end=BATS)
    expected = model.transform([load_frames(own, FeatureSettings(front_end=BATS))])
    for audio in (paths[0], own, as_clip(paths[0]).load()):
        np.testing.assert_array_equal(model.transform([audio]), expected)
    part = as_clip(paths[0]).part(slice(50, 90)).through(BATS)
    np.testing.assert_array_equal(part.energies, own.energies[50:90])


def test_a_listener_hears_the_decoding_that_makes_the_energies(tmp_path, monkeypatch, rng):
    path, decodings, decode = saved(tmp_path / "a.wav", rng.normal(size=16_000), 16_000), [], cache.decoded
    for module in (cache, clips):
        monkeypatch.setattr(module, "decoded", lambda *given: decodings.append(1) or decode(*given))
    for runs in (1, 2):  # The second finds the energies in the cache.
        heard = []
        clip = as_clip(path).load(heard.append)
        np.testing.assert_array_equal(log_mel_energies(heard), clip.energies)
        assert len(decodings) == runs
    part = np.concatenate(list(clip.part(slice(20, 50)).samples()))
    np.testing.assert_array_equal(part, np.concatenate(heard)[3200:8000])


def test_samples_of_any_type_and_layout_give_the_same_energies(rng):
    whole = rng.integers(-9000, 9000, 8000).astype(np.int16)
    expected = as_clip((whole / 32768, 16_000)).energies
    for samples in (
        whole,
        np.stack([whole, whole]),
        np.column_stack([whole, whole]),
        whole.astype("i4") << 16,
    ):
        np.testing.assert_allclose(as_clip((samples, 16_000)).energies, expected, atol=1e-4)


def test_audio_in_memory_is_heard_through_a_corpus(rng):
    sounds = [calling(48_000, 12_000, 0.1, rng) for _ in range(2)]
    assert choose_front_end(as_corpus(sounds).recordings) == choose_front_end(sounds) != FrontEnd()
    np.testing.assert_array_equal(extract_features(sounds[0]), load_frames(sounds[0]))


def test_an_estimator_takes_a_data_frame(archive):
    paths = sorted(archive.glob("new/rain/*.wav"))
    found = as_list(pandas.DataFrame({"path": list(map(str, paths)), "site": "north"}))
    assert [(each.recording.path, each.recording.columns["site"]) for each in found] == [
        (p, "north") for p in paths
    ]
