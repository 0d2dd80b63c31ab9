"""The frames and the trained models that the kernels are timed on."""

from functools import cache, cached_property

import numpy as np

import audiolect as al
from audiolect.models import ngram
from audiolect.models.gaussian.training import expectation, in_batches
from audiolect.models.hmm import loop_grammar, train_ergodic
from audiolect.runtime import parallel
from timing.floors import gaussian_flops

CLASSES = 133
"""The shows of the slides."""
PIECE_FRAMES = 500


class Workloads:
    """The long recording in pieces of 5 s. Models learn from its first quarter, and are timed on its second."""

    def __init__(self, inputs):
        self._inputs = inputs

    @cached_property
    def pieces(self):
        frames = np.array(al.extract_features(self._inputs.long_wav.path))
        return np.split(frames[: len(frames) // PIECE_FRAMES * PIECE_FRAMES], len(frames) // PIECE_FRAMES)

    @cached_property
    def train(self):
        return self.pieces[: len(self.pieces) // 4]

    @cached_property
    def test(self):
        return self.pieces[len(self.train) : 2 * len(self.train)]

    @cached_property
    def frames(self):
        return np.concatenate(self.test)

    @cached_property
    def variance_floor(self):
        return 0.01 * self.frames.var(axis=0, dtype=np.float64)

    def _kept(self, name, learn):
        return al.load_model(self._inputs.kept(name, lambda path: learn().save(path)))

    @cached_property
    def domains(self):
        model = al.AcousticDomains(2, n_symbols=1024, static_floor=0, n_jobs=1)
        return self._kept("symbols.model", lambda: model.fit(self.train))

    @property
    def mixture(self):
        return self.domains.tokeniser_

    @cached_property
    def _units(self):
        return {
            count: self._kept(
                f"{count}-units.model",
                lambda count=count: al.AcousticUnits(count, n_rounds=4, n_jobs=1).fit(self.train),
            )
            for count in (64, 200)
        }

    def hmms(self, count):
        return self._units[count].hmms_

    def grammars(self, count, order, classes=1):
        """Each class's is estimated from a run of the training pieces."""
        units = self._units[count]
        sentences = [units.transcribe(each).units for each in self.train]
        runs = np.array_split(np.arange(max(len(sentences), classes)) % len(sentences), classes)
        models = [
            ngram.estimate([sentences[i] for i in run], units.language_model_.words, order) for run in runs
        ]
        return [loop_grammar(model, units.language_weight) for model in models]

    # Each of these returns the work, as a function of the number of threads, and its flops.

    def em_pass(self):
        mixture, frames = self.mixture, in_batches(self.frames)
        return lambda jobs=1: expectation(mixture, frames, jobs), self._flops(mixture)

    def tokenising(self):
        return self._on_pieces(self.mixture.best_gaussians), self._flops(self.mixture)

    def decoding(self, count, order):
        hmms, grammars, beam = self.hmms(count), self.grammars(count, order), self._units[count].beam
        return self._on_pieces(lambda frames: hmms.decode(frames, grammars, beam)[0][1]), self._flops(
            hmms.emissions
        )

    def class_scores(self):
        hmms, grammars = self.hmms(64), self.grammars(64, 2, CLASSES)
        return self._on_pieces(lambda frames: hmms.best_scores(frames, grammars)), self._flops(hmms.emissions)

    def baum_welch(self):
        """The flops are those of scoring one unit twice."""
        hmms, transcripts, test = self.hmms(64), self.decoding(64, 2)[0](), self.test
        batches = [slice(start, start + 16) for start in range(0, len(test), 16)]

        def work(jobs=1):
            return parallel.map_reduce(lambda rows: hmms.count(test[rows], transcripts[rows]), batches, jobs)

        return work, 2 * self._flops(hmms.emissions) / hmms.n_units

    def ergodic_round(self):
        model = train_ergodic(self.train[:40], 8, 4, self.variance_floor, np.random.default_rng(0))
        test, floor = self.test, self.variance_floor
        return lambda: model.reestimated(test, floor), 2 * self._flops(model.emissions)

    def _on_pieces(self, work):
        test = self.test
        return lambda jobs=1: list(parallel.map_in_order(work, test, jobs))

    def _flops(self, mixtures):
        return len(self.frames) * gaussian_flops(mixtures)


workloads = cache(Workloads)
