"""Reading in pieces, from the cache or from a sample gives what reading everything at once does."""

import gc
import pickle
import tempfile
import weakref
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import audiolect as al
from audiolect.classify import auto, class_models, folds
from audiolect.core.timeline import even_ends
from audiolect.domains import acoustic
from audiolect.features import Spans, cache, load_frames, open_frames
from audiolect.features.cepstra import cepstra
from audiolect.features.entries import Entry, write_entry
from audiolect.features.rows import Chosen
from audiolect.report.simulation import simulate, write_wav
from audiolect.runtime.memory import Lazy
from audiolect.units import settings as unit_settings


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """Six minutes, which the cache serves in slices."""
    rng, path = np.random.default_rng(3), tmp_path_factory.mktemp("long") / "long.wav"
    sounds = [simulate(kind, 3, rng) for kind in ("rain", "siren", "birds") for _ in range(3)]
    write_wav(np.concatenate([sounds[i] * rng.uniform(0.2, 1) for i in rng.integers(9, size=120)]), path)
    return path


@given(st.integers(1, 3000), st.integers(1, 70), st.lists(st.integers(0, 3000), max_size=4), st.slices(3000))
def test_an_entry_gives_any_slice(count, width, cuts, span):
    array, span = (
        np.random.default_rng(count).random((count, width), np.float32),
        slice(span.start, span.stop),
    )
    with tempfile.TemporaryFile() as file:
        write_entry(np.split(array, sorted(cuts)), file)
        np.testing.assert_array_equal(Entry(file)[span], array[span])


@given(st.lists(st.integers(0, 49_999), min_size=1), st.slices(20))
def test_chosen_rows(places, span):
    array, places, span = np.arange(50_000.0)[:, None], np.sort(places), slice(span.start, span.stop)
    np.testing.assert_array_equal(Chosen(array, places)[span], array[places][span])


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
def test_a_slice_of_frames_is_that_slice_of_the_whole(long_file, kind):
    settings, clip = al.FeatureSettings(kind), al.Clip(al.Recording(long_file))
    whole, frames = cepstra(clip.energies, settings), open_frames(clip, settings)
    for span in (slice(0, 1), slice(2, 900), slice(16_000, 17_000), slice(-1, None), slice(None)):
        np.testing.assert_allclose(frames[span], whole[span], rtol=0, atol=1e-5 * (kind == "plp"))


def test_a_long_recording_is_decoded_as_in_one_piece(archive, long_file, monkeypatch):
    model = al.train(archive / "train", method="units-mira", units=8)
    domains = al.AcousticDomains(4, n_symbols=32).fit(al.read_corpus(archive / "train").recordings)
    whole = load_frames(long_file)
    expected = model.units_.timeline(whole), domains.timeline(whole), model.units_.class_scores(whole)
    monkeypatch.setattr(acoustic, "STEPS_AT_ONCE", 100)
    found = (
        model.units_.timeline(long_file),
        domains.timeline(long_file),
        model.units_.class_scores(long_file),
    )
    np.testing.assert_equal(found, expected)
    assert len(set(found[1].labels)) > 1


@pytest.mark.parametrize("trouble", ["damaged", "cleared", "no room", "unwritable"])
def test_a_long_recording_is_decoded_at_most_twice(long_file, tmp_path, monkeypatch, trouble):
    expected, decoded, stream = load_frames(long_file), [], cache.decoded
    monkeypatch.setattr(cache, "decoded", lambda *given: decoded.append(1) or stream(*given))
    monkeypatch.setenv("AUDIOLECT_CACHE", str(long_file / "x" if trouble == "unwritable" else tmp_path))
    monkeypatch.setenv("AUDIOLECT_CACHE_GB", "0" if trouble == "no room" else "1")
    monkeypatch.setenv("AUDIOLECT_MEMORY_GB", "0")
    frames = open_frames(long_file)
    if trouble == "damaged":
        with next(tmp_path.glob("features/*/*")).open("r+b") as entry:
            entry.seek(3_000_000)
            entry.write(b"harm")
    if trouble == "cleared":
        cache.trim_cache(0)
    np.testing.assert_array_equal(
        np.concatenate([piece.frames for piece in Spans.cut([len(frames)], 5000).pieces([frames])]), expected
    )
    assert len(decoded) == 1 + (trouble in ("damaged", "unwritable"))


def test_processes_share_a_cache_that_is_being_trimmed(archive, tmp_path, monkeypatch):
    paths = sorted(archive.glob("train/*/*.wav"))
    expected = list(map(load_frames, paths))
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path))
    monkeypatch.setenv("AUDIOLECT_CACHE_GB", "0.0003")
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        found = list(pool.map(load_frames, [path for path in paths for _ in range(6)]))
    np.testing.assert_equal(found, [each for each in expected for _ in range(6)])


def test_a_file_that_changes_during_a_run_is_not_mixed_with_its_old_self(tmp_path, rng):
    write_wav(simulate("rain", 3, rng), path := tmp_path / "a.wav")
    clip = al.Clip(al.Recording(path))
    before, travelled = clip.energies, pickle.dumps(clip)
    assert len(travelled) < before.nbytes / 10
    write_wav(simulate("rain", 2, rng), path)
    np.testing.assert_array_equal(pickle.loads(travelled).energies, before)
    cache.trim_cache(0)
    with pytest.raises(al.FileError, match="has changed"):
        _ = pickle.loads(travelled).energies


def test_lazy_values_keep_to_the_budget_and_go_with_their_owners(monkeypatch, no_spare_memory):
    monkeypatch.setenv("AUDIOLECT_MEMORY_GB", "0.000003")
    values = [Lazy(lambda: np.zeros(1000, np.uint8)) for _ in range(5)]
    alive = [weakref.ref(each.get()) for each in values]
    assert [each() is not None for each in alive] == [False, False, True, True, True]
    assert values[2].get() is alive[2]() and len(values[0].get()) == 1000
    assert alive[3]() is None
    del values
    gc.collect()
    assert alive[2]() is None


@pytest.mark.parametrize("method", ["auto", "units"])
def test_the_budget_does_not_change_a_model(archive, tmp_path, monkeypatch, no_spare_memory, method):
    for budget in ("1", "0"):
        monkeypatch.setenv("AUDIOLECT_MEMORY_GB", budget)
        al.train(archive / "new", tmp_path / budget, method=method, units=8)
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1").read_bytes()


@given(st.lists(st.integers(5, 900), min_size=1, max_size=9), st.integers(10, 200))
def test_spans_tile_their_recordings(lengths, longest):
    spans = Spans.cut(lengths, longest)
    assert spans.stops.tolist() == [end for length in lengths for end in even_ends(length, longest)]
    assert np.bincount(spans.owners, spans.lengths).tolist() == lengths


def test_a_sample_has_every_class_and_takes_least_from_the_largest(rng):
    classes = np.array([0, 1, 2])
    sample = Spans.cut([100_000, 3000, 50], 100).sample(5000, rng, classes)
    assert np.bincount(sample.owners, sample.lengths) == pytest.approx([2500, 2500, 50], abs=100)
    assert set(Spans.cut([100_000, 3000, 50], 100).sample(1, rng, classes).owners) == {0, 1, 2}


def test_shards_hold_every_recording_and_each_has_every_class(rng):
    labels = rng.permutation(np.repeat([0, 1, 2, 3], [900, 95, 12, 1]))
    shards = folds.shards_of(labels, 300, rng)
    assert set(np.concatenate(shards)) == set(range(len(labels)))
    assert [Counter(labels[np.unique(each)]) for each in shards] == [{0: 225, 1: 24, 2: 10, 3: 1}] * 4


@pytest.mark.parametrize("method", ["auto", "units", "units-mira", "class-gmm", "domains"])
def test_models_of_samples_and_shards_still_classify(archive, tmp_path, monkeypatch, method):
    sizes = {"units": {"units": 8}, "domains": {"domains": 8, "symbols": 32}}.get(method.split("-")[0], {})
    al.train(archive / "train", tmp_path / "whole", method=method, **sizes)
    monkeypatch.setattr(unit_settings, "SAMPLE_FRAMES", (3000, 3000))
    monkeypatch.setattr(acoustic, "SAMPLE_FRAMES", 4000)
    monkeypatch.setattr(acoustic, "LEAST_SAMPLED_SEGMENTS", 1)
    monkeypatch.setattr(class_models, "ENOUGH_FRAMES_PER_GAUSSIAN", 30)
    monkeypatch.setattr(auto, "MOST_AT_ONCE", 16)
    monkeypatch.setattr(folds, "LEAST_IN_A_SHARD", 2)
    model = al.train(archive / "train", tmp_path / "sampled", method=method, **sizes)
    assert (tmp_path / "sampled").read_bytes() != (tmp_path / "whole").read_bytes()
    assert al.evaluate(archive / "new", model=model).accuracy >= 11 / 12


def test_the_features_of_a_long_recording_are_written_whole(long_file, cli, tmp_path):
    cli("features", long_file, "-o", tmp_path / "frames.npy")
    expected = cepstra(al.Clip(al.Recording(long_file)).energies, al.FeatureSettings())
    np.testing.assert_array_equal(np.load(tmp_path / "frames.npy"), expected)
    np.testing.assert_array_equal(al.extract_features(long_file), expected)
