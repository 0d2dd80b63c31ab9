"""Python libraries as peers. Their imports are not timed."""

import contextlib
import io
import warnings
from functools import cache, partial

import kaldi_native_fbank
import librosa
import numpy as np
from common import timed
from hmmlearn.hmm import GMMHMM
from scipy.io import wavfile

import audiolect as al
from timing.remix import samples_of
from timing.tables import Peer

with warnings.catch_warnings(action="ignore"):  # It looks for FFmpeg, which WAV files do not need.
    from pyAudioAnalysis.audioTrainTest import evaluate_classifier
    from pyAudioAnalysis.MidTermFeatures import mid_feature_extraction


def _on_waves(name, audio, analyse, **marks):
    paths, share = audio.waves
    analyse(wavfile.read(paths[0])[1][:16000])  # The first call may import or compile.
    seconds = timed(lambda: [analyse(wavfile.read(path)[1]) for path in paths], 1)[0]
    return audio.for_peer(Peer(name, seconds / share, share, **marks))


@cache
def mfcc(audio):
    """Without the deltas."""

    def with_librosa(samples):
        settings = {
            "sr": 16000,
            "n_mfcc": 13,
            "n_fft": 512,
            "win_length": 400,
            "hop_length": 160,
            "n_mels": 40,
        }
        return librosa.feature.mfcc(y=samples.astype(np.float32), **settings)

    def with_native_fbank(samples):
        options = kaldi_native_fbank.MfccOptions()
        options.frame_opts.dither, options.mel_opts.num_bins = 0, 40
        computer = kaldi_native_fbank.OnlineMfcc(options)
        computer.accept_waveform(16000, samples.astype(np.float32))
        computer.input_finished()
        return np.array([computer.get_frame(i) for i in range(computer.num_frames_ready)])

    return [
        _on_waves("librosa", audio, with_librosa),
        _on_waves("kaldi-native-fbank", audio, with_native_fbank),
    ]


def _mid_term_features(samples):
    return mid_feature_extraction(samples, 16000, 16000, 16000, 800, 400)[0].mean(axis=1)


@cache
def audio_analysis_features(audio):
    return _on_waves("pyAudioAnalysis, features", audio, _mid_term_features, at_least=True)


def audio_analysis_training(inputs, folds=1):
    """On `esc10`: its features once, and for each fold its own search for an RBF SVM's C."""
    features = audio_analysis_features(inputs.esc10)
    return Peer("pyAudioAnalysis", features.seconds + folds * _audio_analysis_search(inputs), features.share)


@cache
def _audio_analysis_search(inputs):
    """A few of the experiments that it would make, on the features of each recording's loudest quarter second.

    Each trains on 75% of the recordings and not 90%, since it fails when several classes are not tested.
    """
    classes = {}
    for recording in al.read_corpus(inputs.data / "esc10/clips.csv").recordings:
        samples = samples_of(recording)
        start = np.clip(abs(samples).argmax() - 2000, 0, len(samples) - 4000)
        vector = _mid_term_features(32767 * samples[start : start + 4000])
        classes.setdefault(recording.columns["label"], []).append(vector)
    experiments, made = 50_000 // sum(map(len, classes.values())) + 1, 4
    costs, blocks = np.array([0.001, 0.01, 0.5, 1, 5, 10, 20]), list(map(np.array, classes.values()))
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        search = partial(evaluate_classifier, blocks, list(classes), "svm_rbf", costs, 1, None, made, 0.75)
        return timed(search, 1)[0] * experiments / made


def baum_welch_round(recordings, n_states, n_gaussians):
    """The seconds of one round of hmmlearn's, from a start that it does not have to find."""
    frames, rng = np.concatenate(recordings).astype(np.float64), np.random.default_rng(0)

    class Started(GMMHMM):
        def _init(self, X, lengths=None):
            self.n_features = X.shape[1]
            self._init_covar_priors()
            self._fix_priors_shape()

    model = Started(n_states, n_gaussians, n_iter=1)
    model.startprob_ = np.full(n_states, 1 / n_states)
    model.transmat_ = np.tile(model.startprob_, (n_states, 1))
    model.weights_ = np.full((n_states, n_gaussians), 1 / n_gaussians)
    model.means_ = frames[rng.integers(len(frames), size=(n_states, n_gaussians))]
    model.covars_ = np.tile(frames.var(axis=0), (n_states, n_gaussians, 1))
    return timed(lambda: model.fit(frames, list(map(len, recordings))), 1)[0]
