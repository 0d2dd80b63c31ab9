"""The default method: its views, its regression, and what it offers on the command line."""

import csv
import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.kernel_ridge import KernelRidge

import audiolect as al
from audiolect.classify import ridge
from audiolect.classify.views import KINDS, SoundViews
from audiolect.classify.views.contours import Contour
from audiolect.classify.views.fisher import FisherVector
from audiolect.classify.views.patches import PATCHES, PatchDictionary
from audiolect.classify.views.sound import Sounds
from audiolect.classify.views.summaries import Correlations, Modulation, Texture
from audiolect.features.texture import textures
from audiolect.models.gaussian import MixtureStatistics
from audiolect.report.simulation import SOUNDS, simulate, write_wav


@pytest.fixture(scope="module")
def model(archive, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("auto") / "model"
    cli("train", archive / "train", "-o", path)
    return path


def sounds(*samples):
    return Sounds([al.Clip.from_samples(each) for each in samples])


@pytest.mark.parametrize("name", PATCHES)
def test_pooled_patches_equal_the_naive_ones(name, rng):
    shape, samples = PATCHES[name], [simulate(label, 2.13, rng) for label in SOUNDS]
    dictionary, bands = PatchDictionary.learn(shape, sounds(*samples), rng), sounds(samples[0]).bands
    steps = bands[: len(bands) // shape.step_frames * shape.step_frames].reshape(-1, shape.step_frames, 40)
    patches = sliding_window_view(steps.mean(axis=1), (shape.steps, shape.height))[:: shape.hop]
    responses = np.maximum(np.tensordot(patches, dictionary.filters.astype(float)) + dictionary.biases, 0)
    expected = [
        pool(responses[:, bands], axis=(0, 1))
        for bands in shape.lowest_bands
        for pool in (np.mean, np.std, np.max)
    ]
    np.testing.assert_allclose(
        dictionary.vectors(sounds(*samples[::-1]))[-1], np.concatenate(expected), atol=5e-3
    )


def test_a_sound_has_the_same_views_alone_as_beside_others(rng):
    clips = [al.Clip.from_samples(simulate(label, rng.uniform(0.06, 3), rng)) for label in [*SOUNDS] * 3]
    names = [name for name in KINDS if name != "encoder"]
    views = SoundViews(names, n_units=4, n_domains=2).fit(clips)
    together, alone = views.describe(clips, names), [views.describe([clip], names) for clip in clips]
    for name in names:
        np.testing.assert_allclose(together[name], [each[name][0] for each in alone], atol=5e-3, rtol=1e-3)


def test_textures_made_together_equal_those_of_an_archive(rng):
    heard = sounds(*(simulate("birds", seconds, rng) for seconds in (0.1, 1, 13, 1, 5)))
    expected = [textures(each).mean(axis=0) for each in heard.energies]
    np.testing.assert_allclose(Texture().vectors(heard), expected, rtol=1e-5, atol=1e-5)


def test_a_contour_tells_a_sound_from_its_reverse_whatever_its_length():
    def sweep(seconds):
        return np.sin(2 * np.pi * np.linspace(400, 3000, round(16000 * seconds)).cumsum() / 16000)

    up, slowly, down = Contour(8).vectors(sounds(sweep(0.5), sweep(2), sweep(0.5)[::-1]))
    assert np.corrcoef(up, slowly)[0, 1] > 0.9
    assert np.corrcoef(up, down)[0, 1] < 0.3


def test_correlations_are_those_of_the_spliced_frames(rng):
    heard, axes = sounds(simulate("birds", 2, rng)), rng.normal(0, 10, (200, 3)).astype(np.float32)
    padded = np.pad(heard.bands.astype(float), ((4, 4), (0, 0)), "edge")
    components = np.hstack([padded[shift:][:200:2] for shift in range(0, 9, 2)]) @ axes
    expected = [*np.log(components.std(axis=0)), *np.corrcoef(components.T)[np.tril_indices(3, -1)]]
    np.testing.assert_allclose(Correlations(axes).vectors(heard)[0], expected, atol=1e-3)


@pytest.mark.parametrize("order", [0, 1])
def test_the_fisher_vector_is_the_gradient_of_the_likelihood(order, rng):
    heard = sounds(simulate("birds", 2, rng))
    view = FisherVector.learn(2, sounds(simulate("birds", 4, rng)), rng, variances=True)
    mixture, weights, step = view.mixture, np.exp(view.loudness_power * heard.loudness), np.zeros((2, 42))
    step[1, 3] = 0.02  # In deviations for a mean, and as a logarithm for a deviation.

    def likelihood(step):
        means, variances = mixture.means + step * mixture.variances**0.5, mixture.variances * np.exp(2 * step)
        moved = replace(mixture, variances=variances) if order else replace(mixture, means=means)
        return weights.astype(float) @ moved.score(heard.fine)[:, 0]

    statistics = MixtureStatistics.zeros(mixture)
    statistics.accumulate(heard.fine, weights[:, None])
    pull = (likelihood(step) - likelihood(-step)) / 0.04
    pull *= mixture.weights[1] ** 0.5 / (statistics.counts[1] + view.relevance)
    expected = np.sign(pull) * np.log1p(abs(pull) / 2**0.5) if order else pull
    assert view.vectors(heard).reshape(2, 2, -1)[order, 1, 3] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("hertz", "column"), [(3, 2), (11, 5), (35, 8)])
def test_modulation_finds_a_planted_beat(hertz, column, rng):
    beating = rng.normal(size=48000) * np.exp(np.sin(2 * np.pi * hertz * np.arange(48000) / 16000))
    assert Modulation().vectors(sounds(beating)).reshape(30, 9)[:10].sum(axis=0).argmax() == column


def test_modulation_equals_its_definition_by_fourier_transforms(rng):
    heard = sounds(np.ones(800), simulate("engine", 2.56, rng))
    windows = sliding_window_view(heard.bands[heard.bounds[1] :].astype(float), 128, axis=0)[::64]
    by_band = np.fft.rfft((windows - windows.mean(axis=2, keepdims=True)) * np.hanning(128))
    by_ripple = np.fft.fft(by_band * np.hanning(42)[1:-1, None], axis=1)
    powers = [
        (abs(x) ** 2).mean(axis=0).reshape(n, -1, 65).sum(axis=1) for x, n in ((by_band, 10), (by_ripple, 20))
    ]
    expected = np.log1p(np.add.reduceat(np.vstack(powers), [1, 2, 3, 5, 8, 12, 18, 27, 40], axis=1))
    np.testing.assert_allclose(Modulation().vectors(heard)[1], expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("copies", [1, 2])
def test_held_out_scores_equal_those_of_retraining(copies, rng):
    labels, groups = np.arange(24) % 3, np.append(np.arange(18), np.arange(6))
    targets, rows = np.eye(3)[labels], rng.normal(size=(24 * copies, 5))
    held_out = ridge.HeldOut(targets, labels, groups, copies)
    scores = held_out.scores(ridge.kernel_system({"x": rows}, {"x": 0.5}, 0.3))
    kernel = 0.5 * rows @ rows.T + 1
    assert sorted(held_out.rows) == sorted([*range(24)] * 2)
    for row, hidden, found in zip(held_out.rows, held_out.left_out(np.arange(24)), scores, strict=True):
        assert hidden[groups == groups[row]].all()
        kept = np.tile(~hidden, copies)
        peer = KernelRidge(0.3, kernel="precomputed").fit(
            kernel[kept][:, kept], np.tile(targets, (copies, 1))[kept]
        )
        np.testing.assert_allclose(found, peer.predict(kernel[[row]][:, kept])[0], atol=1e-9)


def test_the_iterative_solver_agrees_with_the_direct_one(rng, monkeypatch):
    blocks = {name: rng.normal(size=(60, 30)).astype(np.float32) / 5 for name in "ab"}
    arguments = blocks, np.eye(3)[np.arange(60) % 3], {"a": 0.7, "b": 0.3}, 0.2
    direct = ridge.fit_ridge(*arguments).scores(blocks)
    monkeypatch.setattr(ridge, "MOST_SOLVED_DIRECTLY", 10)
    np.testing.assert_allclose(ridge.fit_ridge(*arguments).scores(blocks), direct, atol=5e-3)


def test_a_useless_view_is_usually_left_out(rng):
    labels, shares = np.arange(150) % 3, []
    held_out = ridge.HeldOut(np.eye(3)[labels], labels, np.arange(150))
    for _ in range(7):
        blocks = {"useful": rng.normal(np.eye(3)[labels], 0.3), "noise": rng.normal(0, 0.2, (150, 40))}
        weights, _ = ridge.weigh_blocks(
            blocks, held_out, dict.fromkeys(blocks, 1.0), dict.fromkeys(blocks, 0.05), blocks
        )
        shares.append(weights.get("noise", 0))
    assert np.median(shares) == 0
    assert max(shares) < 0.15


def test_the_same_sound_gets_the_same_label(model, cli, tmp_path, rng):
    samples = simulate("engine", 2, rng)
    for name, variant in {
        "plain": samples,
        "quiet": samples / 4,
        "padded": np.pad(samples, (12345, 30000)),
    }.items():
        write_wav(variant, tmp_path / f"{name}.wav")
    with av.open(tmp_path / "stereo.mp3", "w") as container:
        stream = container.add_stream("mp3", 44100, layout="stereo", bit_rate=64000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    rows = cli("predict", model, tmp_path).rows
    assert [row["label"] for row in rows] == ["engine"] * 4
    assert np.ptp([float(row["confidence"]) for row in rows]) < 0.05


def test_events_are_found_in_time_and_explain_a_label(model, cli, tmp_path, rng):
    scenes = [
        simulate("rain", 4, rng),
        np.zeros(48000),
        simulate("siren", 12, rng),
        simulate("engine", 3, rng),
    ]
    write_wav(np.concatenate([0.05 * scene / (scene.std() or 1) for scene in scenes]), tmp_path / "long.wav")
    rows = cli("segment", model, tmp_path / "long.wav", "--tier", "events").rows
    assert [row["label"] for row in rows] == ["rain", "siren", "engine"]
    assert [float(row[edge]) for row in rows for edge in ("start", "end")] == pytest.approx(
        [0, 4, 7, 19, 19, 22], abs=0.8
    )
    [row] = cli("predict", model, tmp_path / "long.wav", "--explain").rows
    start, _, end, _ = row["stretches"].split("; ")[0].split()
    assert (row["label"], row["sources"]) == ("siren", "audio 100%")
    assert (float(start), float(end)) == pytest.approx((7, 19), abs=1)
    assert all(
        cli("segment", model, tmp_path / "long.wav", "--tier", tier).rows for tier in ("units", "domains")
    )


def test_a_sound_of_no_class_is_unknown(archive, cli, tmp_path):
    shutil.copytree(archive / "train", tmp_path / "three", ignore=shutil.ignore_patterns("birds"))
    cli("train", tmp_path / "three", "-o", tmp_path / "model")
    labels = [row["label"] for row in cli("predict", tmp_path / "model", archive / "new", "--unknown").rows]
    assert labels[:3] == ["unknown"] * 3
    assert labels[3:].count("unknown") <= 3
    assert "unknown" not in cli("predict", tmp_path / "model", archive / "new").stdout


def test_a_recording_may_carry_several_labels(cli, tmp_path, rng):
    cells, rows = ["birds", "siren", "rain", "Siren; birds", "rain|siren"], []
    for number in range(110):
        names = cells[number % 5].lower().replace("|", "; ").split("; ")
        write_wav(
            np.concatenate([0.05 * (s := simulate(name, 1, rng)) / s.std() for name in names]),
            tmp_path / f"{number}.wav",
        )
        rows.append([f"{number}.wav", cells[number % 5]])
    for name, part in (("train", rows[:100]), ("test", rows[100:])):
        with (tmp_path / f"{name}.csv").open("w") as file:
            csv.writer(file).writerows([["path", "label"], *part])
    cli("train", tmp_path / "train.csv", "-o", tmp_path / "model")
    found = [row["label"] for row in cli("predict", tmp_path / "model", tmp_path / "test.csv").rows]
    assert found == ["birds", "siren", "rain", "birds;siren", "rain;siren"] * 2
    assert (
        json.loads(cli("evaluate", tmp_path / "test.csv", "--model", tmp_path / "model", "--json").stdout)[
            "accuracy"
        ]
        == 1
    )
    assert al.load_model(tmp_path / "model").predict([tmp_path / "103.wav"])[0] == ["birds", "siren"]


@pytest.mark.parametrize("method", ["auto", "units", "domains"])
def test_unlabelled_audio_changes_what_is_learned(method, archive, cli, tmp_path):
    for name, extra in (("alone", []), ("lent", ["--unlabelled", archive / "train"])):
        cli("train", archive / "new", "-o", tmp_path / name, "--method", method, *extra)
    assert (tmp_path / "alone").read_bytes() != (tmp_path / "lent").read_bytes()
    assert al.evaluate(archive / "train", model=tmp_path / "lent").accuracy > 0.8


def test_unlabelled_copies_of_a_test_fold_are_not_learned_from(archive, monkeypatch):
    seen, fit = [], SoundViews.fit
    monkeypatch.setattr(
        SoundViews,
        "fit",
        lambda self, clips, y: seen.append({c.recording.path for c in clips}) or fit(self, clips, y),
    )
    al.evaluate(archive / "new", folds=3, unlabelled=archive / "new")
    assert [len(paths) for paths in seen] == [8, 8, 8]


def test_finding_no_event_still_replaces_an_earlier_result(model, cli, tmp_path):
    write_wav(np.zeros(32000), tmp_path / "silence.wav")
    (tmp_path / "events.csv").write_text("stale")
    cli("segment", model, tmp_path / "silence.wav", "--tier", "events", "-o", tmp_path / "events.csv")
    assert (tmp_path / "events.csv").read_text() == "path,start,end,label,score\n"


def test_silence_is_unknown(model):
    assert not al.load_model(model).decide([al.Clip.from_samples(np.zeros(32000))])[0].familiar


def test_several_labels_are_learned_from_three_examples_each(archive):
    corpus = al.read_corpus(archive / "new")
    labels = [[label, "machine"] if label in ("engine", "siren") else label for label in corpus.labels()]
    assert al.AutoClassifier().fit(corpus.recordings, labels).score(corpus.recordings, labels) == 1


def test_a_copy_at_8_khz_gets_its_own_head_and_keeps_its_label(model, rng):
    classifier, clips = al.load_model(model), []
    for label in SOUNDS:
        spectrum = np.fft.rfft(simulate(label, 2, rng))
        clips.append(al.Clip.from_samples(np.fft.irfft(spectrum * (np.arange(len(spectrum)) < 8000))))
    assert [head for head, _ in classifier._assign_heads(clips, {})] == [classifier.narrow_head_]
    assert classifier.predict(clips).tolist() == list(SOUNDS)


def test_without_events_auto_has_no_detector_and_labels_windows(archive, cli, tmp_path):
    cli("train", archive / "train", "-o", tmp_path / "model", "--no-events")
    assert al.load_model(tmp_path / "model").detector_ is None
    rain = archive / "new/rain/rain-01.wav"
    assert [row["label"] for row in cli("segment", tmp_path / "model", rain, "--tier", "events").rows] == [
        "rain"
    ]
