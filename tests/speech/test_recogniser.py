"""The estimator and its parts, on simulated speech."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from speech.simulated_speech import say, sentence

from audiolect import AcousticDomains, Clip, UsageError, load_model, read_corpus
from audiolect.features import FeatureSettings
from audiolect.models.gaussian import Mixtures
from audiolect.models.gaussian.transforms import semi_tied
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.batches import in_batches
from audiolect.speech.commands.decoding import decode_speech
from audiolect.speech.discriminative import BoostedMmi
from audiolect.speech.pieces import LONGEST_FRAMES, cut_at_pauses
from audiolect.speech.projection import discriminants, scatter_of
from audiolect.speech.training import train_pooled
from audiolect.speech.transcribed import TranscribedSpeech
from audiolect.speech.utterances import warped


def test_lexicons_with_different_conventions_are_merged():
    lexicon = Lexicon.merged(
        [{"A": [("AH0",), ("AH1",)], "X-RAY": [("EH1", "K")]}, {"a": [("EY",)], "ma": [("m", "a1")]}]
    )
    assert lexicon.pronunciations == {"A": ["AH", "EY"], "X-RAY": ["EH K"], "MA": ["m a1"]}
    assert lexicon.words_of('<s> "Ma," a x-ray — ma-ma? Zed </s>') == ["MA", "A", "X-RAY", "MA", "MA", "zed"]


def test_extending_a_lexicon_keeps_its_own_words_and_phones(tmp_path):
    own = Lexicon({"US": ["Y UW1 EH1 S"], "us": ["AH S"]})
    (tmp_path / "more.txt").write_text("sus S AH S\nzoo Z UW\n")
    extended = own.extended(tmp_path / "more.txt")
    assert extended.pronunciations == own.pronunciations | {"sus": ["S AH S"]}
    assert extended.phones == own.phones


def test_it_is_an_estimator(spoken, rng, tmp_path):
    model = SpeechRecogniser(Lexicon.read(spoken / "lexicon.txt"), n_states=1)
    texts = [" ".join(sentence(rng)) for _ in range(30)]
    clips = [Clip.from_samples(say(text.split(), rng)[0]) for text in texts]
    with pytest.raises(NotFittedError):
        model.predict(clips)
    with pytest.raises(UsageError, match="25 transcripts"):
        model.fit(clips, texts[:25])
    model = clone(model).fit(clips[:25], texts[:25])
    assert model.mixtures_.n_states == 3 * len(model.lexicon.phones)
    assert model.score(clips[25:], texts[25:]) == 1
    model.save(tmp_path / "m")
    assert load_model(tmp_path / "m").transcribe(clips[25:]) == model.transcribe(clips[25:])


def test_decoding_leaves_the_callers_settings(spoken, plain_model):
    model = load_model(plain_model)
    before = model.word_penalty
    assert decode_speech(model, spoken / "test/0-0.wav", word_penalty=1e5, beam=1e6)[0].text == ""
    with pytest.raises(UsageError, match="the beam must be wider"):
        decode_speech(model, spoken / "test/0-0.wav", word_penalty=1e5)
    assert model.word_penalty == before


def test_latent_domains_find_the_rooms_from_sound_alone(spoken, plain_model):
    model = load_model(plain_model).set_params(adapt="domain", domains=AcousticDomains(2, n_symbols=64))
    model.fit_domains(read_corpus(spoken / "train.csv").recordings)
    test = read_corpus(spoken / "test.csv")
    found = model.predict_domains([replace(each, columns={}) for each in test.recordings])
    assert len(set(zip(found, test.column("room"), strict=True))) == len(set(found)) == 2
    assert set(found) == set(model.domain_mixtures_)


def test_boosted_mmi_raises_its_objective(spoken, rng):
    lexicon, sentences = Lexicon.read(spoken / "lexicon.txt"), [sentence(rng) for _ in range(40)]
    clips = [Clip.from_samples(say(words, rng, rng.uniform(0.7, 1.3), hiss=0.3)[0]) for words in sentences]
    speech = TranscribedSpeech.of(in_batches(clips, range(40)), sentences, lexicon, FeatureSettings(), 1)
    _, hmms, mixtures, aligned = train_pooled(speech, len(lexicon.phones), 30, 40, rng)
    plain, objectives = BoostedMmi(aligned.states, hmms, 0.0).step(mixtures, aligned)[1], []
    for _ in range(4):
        mixtures, objective = BoostedMmi(aligned.states, hmms, 0.2).step(mixtures, aligned)
        objectives.append(objective)
    assert (np.diff(objectives) > 0).all()
    assert objectives[0] < plain


def test_warping_moves_a_tone_as_a_shorter_tract_would():
    time = np.arange(8000) / 16_000
    low, high = (Clip.from_samples(0.1 * np.sin(2 * np.pi * hertz * time)) for hertz in (2000, 2400))
    assert warped(low, 1.2).energies[10, :-1].argmax() == high.energies[10, :-1].argmax()
    assert warped(low, 1.0).energies == pytest.approx(low.energies, abs=1e-3)


def test_cuts_fall_in_pauses_and_lose_nothing(rng):
    samples, times = say(sentence(rng, 200), rng, pause=0.15)
    clip = Clip.from_samples(samples)
    starts = cut_at_pauses(clip.loudness, 0, clip.n_frames, LONGEST_FRAMES)
    assert (starts[0], starts[-1]) == (0, clip.n_frames)
    assert 0 < np.diff(starts).min() <= np.diff(starts).max() <= LONGEST_FRAMES
    assert not any(begin < start / 100 < end for start in starts for begin, end in times)


def test_discriminants_agree_with_scikit_learn(rng):
    states = rng.integers(4, size=3000)
    frames = (
        (rng.normal(size=(4, 6))[states] + rng.normal(size=(3000, 6))) @ rng.normal(size=(6, 6))
    ).astype(np.float32)
    ours = discriminants(
        scatter_of(frames[:1000], states[:1000], 4) + scatter_of(frames[1000:], states[1000:], 4)
    )
    theirs = LinearDiscriminantAnalysis().fit_transform(frames, states)
    assert np.abs(frames @ ours[:3, :-1].T + ours[:3, -1]) == pytest.approx(np.abs(theirs), abs=0.1)


def test_mllt_decorrelates_every_gaussian(rng):
    gaussians, mixing = rng.integers(5, size=20_000), np.eye(3) + rng.uniform(-0.4, 0.4, (3, 3))
    frames = (rng.normal(0, rng.uniform(0.3, 3, (5, 3))[gaussians]) @ mixing).astype(np.float32)
    for _ in range(20):
        variances = np.array([frames[gaussians == each].var(axis=0) for each in range(5)], float)
        turn = semi_tied(frames, Mixtures.of_single_gaussians(np.zeros((5, 3)), variances), gaussians)
        frames = frames @ turn.T
    for each in range(5):
        assert np.corrcoef(frames[gaussians == each].T) == pytest.approx(np.eye(3), abs=0.06)
