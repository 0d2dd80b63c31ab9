import numpy as np
import pytest
from planted import random_units, speak
from sklearn.metrics import normalized_mutual_info_score

from audiolect import AcousticUnits, UnitClassifier, UsageError, read_corpus
from audiolect.models.ngram import estimate
from audiolect.models.trellis import Transcript
from audiolect.units.growth import grow
from audiolect.units.initial import merge_frames


def steady_sounds(rng, centres, order):
    lengths = rng.integers(10, 25, len(order))
    labels = np.repeat(order, lengths)
    return rng.normal(centres[labels], 0.3).astype(np.float32), labels, lengths.cumsum()


def test_merging_finds_planted_boundaries(rng):
    frames, _, ends = steady_sounds(rng, 2 * rng.normal(size=(30, 13)), np.arange(30))
    np.testing.assert_array_equal(merge_frames(frames, np.ones(13)), ends)


def test_planted_units_are_found_without_labels(rng):
    centres = 2 * rng.normal(size=(6, 13))
    recordings, truth, _ = zip(
        *(steady_sounds(rng, centres, rng.permutation(6)) for _ in range(30)), strict=True
    )
    units = AcousticUnits(6, n_rounds=3).fit(recordings)
    found = [each.units.repeat(each.lengths) for each in map(units.transcribe, recordings)]
    assert normalized_mutual_info_score(np.concatenate(truth), np.concatenate(found)) > 0.99
    assert len(units.class_language_models_) == 1
    np.testing.assert_allclose(units.transform(recordings[:2]).sum(axis=1), 1)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("labelled", [False, True])
def test_the_objective_climbs_in_every_round(order, labelled, archive):
    corpus = read_corpus(archive / "train")
    units = AcousticUnits(12, order=order, n_rounds=6).fit(
        corpus.recordings, corpus.labels() if labelled else None
    )
    assert (np.diff(units.objective_) > 0).all()
    assert units.hmms_.emissions.sizes.max() == 4


@pytest.mark.parametrize(("order", "least", "most"), [(1, 0, 0.8), (2, 1, 1), (3, 1, 1)])
def test_classes_that_differ_only_in_order_need_a_bigram(order, least, most, rng):
    centres = 2 * rng.normal(size=(3, 13))
    labels = np.arange(80) % 2
    recordings = [steady_sounds(rng, centres, np.tile([[0, 1, 2], [0, 2, 1]][c], 4))[0] for c in labels]
    units = AcousticUnits(3, order=order, n_rounds=2).fit(recordings[:40])
    # The alphabet is shared, so only the language models can tell the classes apart.
    transcripts = [units.transcribe(each).units for each in recordings[:40]]
    units.class_language_models_ = [
        estimate(transcripts[c::2], units.language_model_.words, order) for c in (0, 1)
    ]
    decided = [units.class_scores(each).sum(axis=1).argmax() for each in recordings[40:]]
    assert least <= np.mean(decided == labels[40:]) <= most


def test_starved_units_and_states_are_put_back_to_work(rng):
    hmms = random_units(rng, 3)
    counts = np.array([[500.0, 0, 60]] * 5)
    counts[1, 2], counts[3, 2] = 0, 70
    used = Transcript(np.zeros(50, int), np.arange(1, 51) * 5)
    grown, [transcript] = grow(hmms, counts.ravel(), [used], 1, 3, rng)
    before, after = (each.emissions.means.reshape(5, 3, -1) for each in (hmms, grown))
    assert 0 < abs(after[:, 1] - before[:, 0]).max() < 0.6
    np.testing.assert_array_equal(after[1, 2], before[3, 2])
    assert set(transcript.units) == {0, 1}


def test_a_catch_all_class_does_not_swallow_the_small_ones(rng):
    centres = rng.normal(size=(24, 13))

    def corpus(sizes):
        labels = np.repeat(["a", "b", "other"], sizes)
        sounds = {"a": [0, 1, 2], "b": [2, 3, 4], "other": range(24)}
        return [steady_sounds(rng, centres, rng.choice(sounds[label], 6))[0] for label in labels], labels

    model = UnitClassifier(32).fit(*corpus([6, 6, 120]))
    recordings, labels = corpus([20, 20, 20])
    right = model.predict(recordings) == labels
    assert right.reshape(3, 20).mean(axis=1).min() >= 0.9


def test_a_long_recording_is_trained_on_in_pieces_and_decoded_whole(rng):
    truth = random_units(rng, 4)
    frames, _ = speak(truth, rng.integers(4, size=800), rng)
    assert AcousticUnits(4, n_rounds=2).fit([frames]).transcribe(frames).ends[-1] == len(frames) > 9000


def test_silence_alone_gives_one_unit():
    silence = np.zeros((200, 39), np.float32)
    assert AcousticUnits(n_rounds=2).fit([silence] * 3).transform([silence]).tolist() == [[1.0]]


@pytest.mark.parametrize(
    "settings", [{"n_units": 1}, {"order": 4}, {"n_units": 300, "order": 3}, {"n_rounds": 0}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(UsageError):
        AcousticUnits(**settings).fit([np.zeros((50, 39))])


@pytest.mark.parametrize("planted", [6, 16])
def test_auto_finds_about_the_planted_number_of_units(planted, rng):
    means = rng.normal(0, 1.5, (planted, 13))
    recordings = [means[rng.integers(planted, size=50)].repeat(10, axis=0) for _ in range(40)]
    recordings = [each + rng.normal(size=each.shape) for each in recordings]
    found = AcousticUnits("auto", n_gaussians=1, n_rounds=1).fit(recordings).hmms_.n_units
    assert planted <= found < 2 * planted
