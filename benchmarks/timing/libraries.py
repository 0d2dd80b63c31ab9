"""Python libraries as peers. Their imports are not timed."""

import warnings
from functools import cache

import kaldi_native_fbank
import librosa
import numpy as np
from common import timed
from hmmlearn.hmm import GMMHMM
from scipy.io import wavfile

from timing.tables import Peer

with warnings.catch_warnings(action="ignore"):  # It looks for FFmpeg, which WAV files do not need.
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
