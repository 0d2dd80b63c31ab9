import numpy as np
import pytest
from pyannote.core import Annotation, Segment
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy import signal

import audiolect as al
from audiolect.models.gaussian import Mixtures
from audiolect.programme.speakers import find_speakers, statistics, turns
from audiolect.report.simulation import simulate

pytestmark = pytest.mark.filterwarnings("ignore:'uem' was approximated")

RATE = 16_000
VOWELS = np.array(
    [[730, 1090, 2440], [270, 2290, 3010], [530, 1840, 2480], [570, 840, 2410], [300, 870, 2240]]
)
VOICES = {"bass": (105, 0.9), "alto": (190, 1.1), "treble": (290, 1.3)}
"""The pitch of each simulated voice, and the scale of its formants."""


def sentence(voice, rng):
    """Syllables of a hiss and a glide from one vowel to another."""
    pitch, scale = VOICES[voice]
    syllables = []
    for ends in VOWELS[rng.integers(len(VOWELS), size=(rng.integers(10, 18), 2))]:
        steps = rng.integers(6, 11)
        hertz = pitch * np.linspace(*rng.normal(1, 0.07, 2), 320 * steps)
        source = np.diff(np.floor(hertz.cumsum() / RATE), prepend=0) + 0.02 * rng.normal(size=len(hertz))
        source, sound = source.reshape(steps, -1), []
        states = np.zeros((3, 2))
        for formants, piece in zip(np.linspace(*ends, steps) * scale, source, strict=True):
            poles = [[1, 0, 0, 1, -1.9 * np.cos(2 * np.pi * each / RATE), 0.95**2] for each in formants]
            piece, states = signal.sosfilt(poles, piece, zi=states)
            sound = np.append(sound, piece)
        syllables += [0.1 * rng.normal(size=500), sound / sound.std() * signal.windows.tukey(len(sound))]
    return np.concatenate(syllables)


def conversation(sentences, rng):
    """The samples and the truth, from each turn's speaker and samples."""
    truth, parts, now = Annotation(), [], 0
    for speaker, sound in sentences:
        truth[Segment(now / RATE, (now + len(sound)) / RATE)] = speaker
        parts += [0.05 * sound / sound.std(), np.zeros(RATE // 4)]
        now += len(sound) + RATE // 4
    return np.concatenate(parts) + 5e-4 * rng.normal(size=now), truth


def talk(voices, count, rng):
    return conversation([(voice, sentence(voice, rng)) for voice in np.resize(voices, count)], rng)


def diarised(samples, truth, **options):
    """The error rate by pyannote.metrics, and the timeline."""
    clip = al.Clip.from_samples(samples)
    timeline, found = find_speakers(clip, np.ones(clip.n_frames, bool), **options), Annotation()
    for _, start, end, label in timeline.segments(""):
        found[Segment(start, end)] = label
    return DiarizationErrorRate(collar=0.5)(truth, found), timeline


@pytest.mark.parametrize(
    ("voices", "count"), [(["alto"], 8), (["bass"], 40), (["bass", "alto"], 8), ([*VOICES], 24)]
)
def test_simulated_speakers_are_counted_and_told_apart(voices, count, rng):
    error, timeline = diarised(*talk(voices, count, rng))
    assert list(dict.fromkeys(timeline.labels)) == [f"speaker{n + 1}" for n in range(len(voices))]
    assert error < 0.03


def test_a_sound_under_half_of_the_talk_is_no_speaker(rng):
    samples, truth = talk(["bass", "alto"], 30, rng)
    bed = simulate("engine", len(samples) // 2 / RATE, rng)
    samples[: len(bed)] += 0.015 * bed / bed.std()
    error, timeline = diarised(samples, truth)
    assert len(set(timeline.labels)) == 2 and error < 0.05


def test_speakers_keep_their_names_from_passage_to_passage_on_any_threads(rng, monkeypatch):
    monkeypatch.setattr(turns, "PASSAGE_FRAMES", 5000)
    voices = ["bass", "alto"] * 8 + ["bass", "treble"] * 8 + ["alto", "treble"] * 8
    samples, truth = talk(voices, len(voices), rng)
    error, timeline = diarised(samples, truth, jobs=1)
    assert len(set(timeline.labels)) == 3 and error < 0.03
    assert diarised(samples, truth, jobs=2)[1].segments("") == timeline.segments("")


@pytest.mark.parametrize("frames", [0, 1, 7, 150, 1000])
@pytest.mark.parametrize("volume", [0, 0.1])
def test_little_or_no_speech_has_at_most_one_speaker(frames, volume, rng):
    speech = np.roll(np.arange(1200) < frames, 100)
    timeline = find_speakers((volume * rng.normal(size=12 * RATE), RATE), speech)
    labels = np.repeat(timeline.labels, np.diff(timeline.ends, prepend=0))
    np.testing.assert_array_equal(labels, np.where(speech, "speaker1", ""))


def test_a_mask_of_another_length_is_refused():
    with pytest.raises(al.UsageError, match="each of 100 frames"):
        find_speakers((np.zeros(RATE), RATE), np.ones(50, bool))


def test_the_product_with_statistics_is_the_gain_in_log_likelihood(rng):
    """With one broad sound, and Gaussians so far apart that each frame has one."""
    centres, weights = np.float32([[-9] * 6, [9] * 6]), np.array([0.5, 0.5])
    fine = Mixtures(weights, centres.astype(float), np.ones((2, 6)), np.array([0, 2]))
    broad = Mixtures.of_single_gaussians(np.zeros((1, 6)), np.ones((1, 6)))
    zero, one = np.zeros(6, np.float32), np.ones(6, np.float32)
    background = statistics.Background(zero, one, fine, broad, np.diag(one), zero[None])
    which = (rng.random(90) < 0.8).astype(int)
    frames = centres[which] + rng.normal(size=(90, 6)).astype(np.float32)
    known, new = background.statistics(frames, np.array([0, 60, 90]))

    mean = frames[:60].sum(axis=0) / (60 + statistics.MEAN_PRIOR)
    own = (np.bincount(which[:60]) + statistics.WEIGHT_PRIOR * weights) / (60 + statistics.WEIGHT_PRIOR)
    gain = (
        np.log(own / weights)[which[60:]].sum() + ((frames[60:] ** 2 - (frames[60:] - mean) ** 2) / 2).sum()
    )
    assert background.adapted(known) @ new == pytest.approx(gain, rel=1e-4)


def test_real_speakers_at_one_microphone(real_data, rng):
    voices = {}
    for each in al.read_corpus(real_data / "an4/test.csv").recordings:
        voices.setdefault(each.columns["speaker"], []).append(each)
    errors = []
    for cast in np.reshape(sorted(voices), (2, -1)).T:
        said = [
            (name, np.concatenate(list(al.Clip(voices[name][n]).samples())))
            for n in range(10)
            for name in cast
        ]
        errors.append(diarised(*conversation(said, rng))[0])
    assert np.mean(errors) < 0.1
