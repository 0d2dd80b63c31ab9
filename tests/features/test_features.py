import os
import pickle

import kaldi_native_fbank as knf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.ndimage import correlate1d

import audiolect as al
from audiolect import Clip, FeatureSettings, FileError
from audiolect.features import FrontEnd, cache, load_frames
from audiolect.features.cepstra import _perceptual_linear_prediction
from audiolect.features.filterbank import log_mel_energies
from audiolect.report.simulation import simulate, write_wav


def kaldi_mfcc(samples):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.mel_opts.num_bins, options.use_energy = 40, False
    stream = knf.OnlineMfcc(options)
    stream.accept_waveform(16000, (samples * 32768).tolist())
    stream.input_finished()
    return np.array([stream.get_frame(t) for t in range(stream.num_frames_ready)])


@pytest.mark.parametrize("label", ["birds", "engine", "rain"])
@pytest.mark.parametrize("seconds", [0.08, 1.0, 1.2345])
def test_mfcc_equal_kaldis(label, seconds, rng):
    samples = simulate(label, seconds, rng).astype(np.float32)
    ours = load_frames(Clip.from_samples(samples), FeatureSettings(range_db=None))
    assert len(ours) == round(100 * seconds)
    np.testing.assert_allclose(ours[:, :13], kaldi_mfcc(samples), atol=5e-3)


def test_deltas_are_regressions_over_five_frames(rng):
    frames = load_frames(Clip.from_samples(simulate("siren", 1, rng)))
    taps = np.arange(-2, 3) / 10
    for columns, kernel in ((slice(13, 26), taps), (slice(26, 39), np.convolve(taps, taps))):
        expected = correlate1d(frames[:, :13], kernel, axis=0, mode="nearest")
        np.testing.assert_allclose(frames[:, columns], expected, atol=1e-4)


def test_plp_is_the_cepstrum_of_an_all_pole_fit(rng):
    bands = rng.normal(size=(40, 1))
    squared = (700 * np.expm1(FrontEnd().band_edges()[1:-1] / 1127)) ** 2
    weighted = (
        np.exp(bands[:, 0]) * (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    )
    correlation = np.fft.irfft(np.pad(np.cbrt(weighted), 1, "edge"))[:13]
    predictor = solve_toeplitz(correlation[:-1], correlation[1:])
    spectrum = (correlation[0] - predictor @ correlation[1:]) / abs(np.fft.rfft([1, *-predictor], 4096)) ** 2
    lifter = 1 + 11 * np.sin(np.pi * np.arange(13) / 22)
    expected = np.fft.irfft(np.log(spectrum))[:13] * lifter
    np.testing.assert_allclose(_perceptual_linear_prediction(bands)[:, 0], expected, atol=1e-8)


@given(st.lists(st.integers(0, 3000), max_size=8), st.integers(0, 3000))
def test_blocks_of_any_size_give_the_same_frames(cuts, length):
    samples = np.random.default_rng(0).normal(size=length).astype(np.float32)
    np.testing.assert_array_equal(
        log_mel_energies(np.split(samples, sorted(cuts))), log_mel_energies([samples])
    )


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
def test_volume_and_added_silence_change_nothing(kind, rng):
    samples, settings = simulate("birds", 1, rng), FeatureSettings(kind)
    frames = load_frames(Clip.from_samples(samples), settings)
    np.testing.assert_allclose(load_frames(Clip.from_samples(samples / 30), settings), frames, atol=2e-3)
    padded = load_frames(Clip.from_samples(np.pad(samples, 16000)), settings)
    np.testing.assert_allclose(padded[110:190], frames[10:90], atol=0.2)
    assert np.isfinite(load_frames(Clip.from_samples(np.zeros(8000)), settings)).all()


def test_a_short_recording_is_named(tmp_path):
    write_wav(np.zeros(160), tmp_path / "blip.wav")
    with pytest.raises(FileError, match=r"blip\.wav: is too short"):
        load_frames(tmp_path / "blip.wav")


def test_the_cache_is_used_until_it_is_damaged_or_the_file_changes(tmp_path, monkeypatch, rng):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    decoded, stream = [], cache.decoded
    monkeypatch.setattr(cache, "decoded", lambda *arguments: decoded.append(1) or stream(*arguments))
    path = tmp_path / "a.wav"
    write_wav(simulate("rain", 2, rng), path)
    first = load_frames(path)
    np.testing.assert_array_equal(load_frames(path), first)
    assert len(decoded) == 1

    [entry] = (tmp_path / "cache").glob("features/*/*")
    entry.write_bytes(b"\xff" * 8 + entry.read_bytes()[8:])
    np.testing.assert_array_equal(load_frames(path), first)
    assert len(decoded) == 2

    before = path.stat()
    write_wav(simulate("siren", 2, rng), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert abs(load_frames(path) - first).max() > 1


def test_a_tiny_wav_file_is_read_again_and_not_stored(tmp_path, monkeypatch, rng):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    write_wav(simulate("rain", 1, rng), path := tmp_path / "a.wav")
    clip = al.Clip(al.Recording(path)).load()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(clip)).energies, clip.energies)
    assert not list(tmp_path.glob("cache/features/*/*"))
    write_wav(simulate("rain", 1.1, rng), path)
    with pytest.raises(al.FileError, match="has changed"):
        _ = pickle.loads(pickle.dumps(clip)).energies


def test_an_unwritable_cache_only_costs_time(archive, cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "file" / "cache"))
    assert load_frames(archive / "new/rain/rain-01.wav").shape == (200, 39)
    said = cli("features", archive / "new/rain/rain-01.wav", "-o", tmp_path / "frames.npy").stderr
    assert said.count("cannot be written") == 1
    assert "cannot be written" in cli("cache", status=1).stderr


def test_the_cache_keeps_to_its_limit_and_clears_only_its_own_files(archive, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path))
    monkeypatch.setenv("AUDIOLECT_CACHE_GB", "0.0001")
    for path in (archive / "train/rain").iterdir():
        load_frames(path)
    assert cli("cache").rows[0]["entries"] == "3"
    (tmp_path / "features/notes.txt").write_text("mine")
    assert cli("cache", "--clear").rows[0]["bytes"] == "0"
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["notes.txt"]
