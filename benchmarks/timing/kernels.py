"""The rows for what is easily left slow. All are calls in Python."""

import csv
import zipfile
from functools import partial

import lda
import librosa
import numpy as np
from common import timed
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import cross_val_predict
from sklearn.svm import LinearSVC

import audiolect as al
from audiolect.classify import machines, ridge
from audiolect.classify.mira import train_mira
from audiolect.features import CEPSTRA
from audiolect.models import ngram
from audiolect.models.topics import Vocabulary
from audiolect.units.initial import merge_frames
from timing import commands, floors, kaldi, libraries
from timing.inputs import write_table
from timing.runs import once_compiled, with_memory
from timing.tables import JUDGED, Peer, figure, judged
from timing.workloads import CLASSES, workloads

COLUMNS = ("Python s", "Added MiB", *JUDGED, "Agreement")


def measured(work, compare=lambda result: ([], ""), floor=None, repeats=2):
    """`compare` takes our result, and returns the peers and how far theirs agree with it."""
    seconds, result, grown = once_compiled(partial(with_memory, work, repeats))
    peers, agreement = compare(result)
    cells = {"Python s": figure(seconds), "Added MiB": f"{grown:.0f}", "Agreement": agreement}
    return cells | judged(seconds, peers, floor)


def on_frames(inputs):
    loads = workloads(inputs)

    def sample(step):
        chosen = loads.test[::step]
        return chosen, len(chosen) / len(loads.test)

    def row(prepare, compare=lambda result: ([], ""), repeats=2):
        work, flops = prepare()
        return measured(work, compare, floors.arithmetic(flops), repeats)

    def with_mixture():
        programs = kaldi.Programs(inputs, *sample(5))
        programs.write_mixture(loads.mixture)
        return programs

    def em_pass(_):
        return [with_mixture().peer("gmm-global-acc-stats gmm ark:frames sums")], ""

    def tokenising(symbols):
        peer, theirs = with_mixture().tokenise()
        return [peer], f"{np.mean(np.concatenate(symbols[::5]) == theirs):.2%} of frames"

    def decoding(count, order, transcripts):
        hmms, programs = loads.hmms(count), kaldi.Programs(inputs, *sample(10))
        programs.write_units(hmms)
        programs.write_graph(hmms, *loads.grammars(count, order))
        ours = np.concatenate([each.units.repeat(each.lengths) for each in transcripts[::10]])
        peer, states = programs.decode_units()
        agreement = f"{np.mean(states % hmms.n_units == ours):.1%} of frames"
        if (count, order) == (64, 2):
            agreement += (
                f"; {np.mean(programs.decode_units(10**6)[1] % hmms.n_units == ours):.2%} with no beam"
            )
        return [peer], agreement

    def many_classes(_):
        """Kaldi too scores the frames once. One class's search stands for all."""
        hmms, programs = loads.hmms(64), kaldi.Programs(inputs, *sample(10))
        programs.write_units(hmms)
        programs.write_graph(hmms, loads.grammars(64, 2, CLASSES)[0])
        programs.run("gmm-compute-likes model ark:least ark:few")
        scoring = programs.peer("gmm-compute-likes model ark:frames ark:all")
        command = "decode-faster-mapped --beam=16 --acoustic-scale=1 model graph ark:all ark:words"
        search = programs.peer(command, "`decode-faster-mapped`, beam 16", "ark:all", "ark:few")
        return [
            search._replace(seconds=scoring.seconds + CLASSES * search.seconds, share=search.share / CLASSES)
        ], ""

    def ergodic(_):
        chosen, share = sample(10)
        return [Peer("hmmlearn", libraries.baum_welch_round(chosen, 8, 4) / share, share)], ""

    def first_segmentation():
        scale, test, (chosen, share) = loads.frames.std(axis=0, dtype=np.float64), loads.test, sample(10)

        def compare(ends):
            pairs = list(zip(chosen, ends[::10], strict=True))
            seconds = timed(
                lambda: [librosa.segment.agglomerative((x / scale)[:, :CEPSTRA].T, len(k)) for x, k in pairs],
                2,
            )[0]
            return [Peer("librosa", seconds / share, share)], ""

        return measured(lambda: [merge_frames(each, scale) for each in test], compare)

    on = f"{30 * inputs.scale:g} min"
    yield "one EM pass, 1,024 Gaussians", on, partial(row, loads.em_pass, em_pass)
    yield "tokenising, 1,024 Gaussians", on, partial(row, loads.tokenising, tokenising)
    for count in (64, 200):
        for order, name in ((2, "bigram"), (3, "trigram")):
            yield (
                f"{name} decoding, {count} units",
                on,
                partial(row, partial(loads.decoding, count, order), partial(decoding, count, order)),
            )
    yield f"decoding under {CLASSES} classes, 64 units", on, partial(row, loads.class_scores, many_classes, 1)
    yield "Baum-Welch along transcripts, 64 units", on, partial(row, loads.baum_welch)
    yield "Baum-Welch, ergodic, 8 × 4 Gaussians", on, partial(row, loads.ergodic_round, ergodic)
    yield "the first segmentation", on, first_segmentation
    yield "LDA, 1,024 symbols, 64 domains", f"{2 * inputs.scale:g} h", partial(topics, loads)


def topics(loads):
    """A peer trains until it is within 1% of our held-out perplexity, or has taken three times as long."""
    symbols = map(loads.mixture.best_gaussians, loads.pieces)
    counts = sparse.csr_matrix([np.bincount(each, minlength=len(loads.mixture.weights)) for each in symbols])
    kept, *halves = lda.held_out(counts, min(100, counts.shape[0] // 4))
    model = al.LatentDirichletAllocation(64, n_jobs=1)

    def compare(_):
        patience = 3 * timed(lambda: model.fit(kept), 1)[0]
        target, peers = lda.perplexity(model.components_, model.prior_, *halves), []
        for name, system in (
            ("tomotopy", lda.with_tomotopy),
            ("scikit-learn", lda.with_scikit_learn),
            ("gensim", lda.with_gensim),
        ):
            for seconds, *fitted in system(kept, 64):
                if (reached := lda.perplexity(*fitted, *halves) <= 1.01 * target) or seconds > patience:
                    break
            peers.append(Peer(name, seconds, at_least=not reached))
        return peers, f"perplexity {target:.0f}"

    return measured(lambda: model.fit(kept), compare)


def posteriors(count, classes, size, rng):
    """Simulated roots of domain posteriors, with four kinds of recording a class, and their labels."""
    kinds = rng.integers(4 * classes, size=count)
    draws = rng.gamma(8 * rng.dirichlet(np.full(size, 0.3), 4 * classes)[kinds] + 0.15)
    return np.sqrt(draws / draws.sum(axis=1, keepdims=True)), kinds % classes


def mira(count):
    rng = np.random.default_rng(0)
    labels, start, steps = (
        np.arange(count) % CLASSES,
        np.ones((CLASSES, 3)),
        np.full(count, 0.05 * CLASSES / count),
    )
    scores = rng.normal(size=(count, CLASSES, 3)) + 2 * np.eye(CLASSES)[labels, :, None]
    floor = floors.arithmetic(20 * 5 * scores.size, np.float64)
    return measured(lambda: train_mira(scores, labels, start, rng, largest_step=steps), floor=floor)


def svms(count):
    rng, classes = np.random.default_rng(0), 10
    vectors, labels = posteriors(count, classes, 128, rng)

    def compare(machine):
        """On fewer recordings liblinear also needs fewer passes, which flatters it."""
        rows = max(2000, count // 10)
        mapping = Nystroem(gamma=machine.gamma, n_components=machines.LANDMARKS, random_state=0).fit(vectors)
        seconds, features = timed(lambda: mapping.transform(vectors[:rows]), 1)
        seconds += (
            classes * timed(lambda: LinearSVC(C=10, dual=False).fit(features, labels[:rows] == 0), 1)[0]
        )
        return [Peer("scikit-learn", seconds * count / rows, rows / count / classes)], ""

    # The map, and one sum of the features' products.
    floor = floors.arithmetic(count * machines.LANDMARKS * (2 * 128 + 3 * machines.LANDMARKS))
    return measured(lambda: machines.train_svms(vectors, labels, 10.0, 2.0, rng, 1), compare, floor, 1)


def cross_validation(count):
    """Each trial holds out every recording alone and in a fold. The peer does only the folds."""
    vectors, labels = posteriors(count, 10, 13 * 128, np.random.default_rng(0))
    blocks = {str(i): (13**0.5 * each).astype(np.float32) for i, each in enumerate(np.hsplit(vectors, 13))}
    targets, ones, trials = np.eye(10)[labels], dict.fromkeys(blocks, 1.0), []

    class Counting(ridge.HeldOut):
        def scores(self, system):
            trials.append(1)
            return super().scores(system)

    def search():
        trials.clear()
        return ridge.weigh_blocks(blocks, Counting(targets, labels, np.arange(count)), ones, ones, blocks)

    def compare(found):
        kernel, peer = ridge.kernel_system(blocks, found[0], 0), KernelRidge(found[1], kernel="precomputed")
        seconds = timed(lambda: cross_val_predict(peer, kernel, targets))[0]
        return [Peer("scikit-learn, folds", seconds * len(trials), 1 / len(trials), at_least=True)], ""

    search()
    return measured(search, compare, floors.arithmetic(len(trials) * count**3 * 13 / 15, np.float64), 1)


def sentences(inputs, count):
    """Real words, drawn at random."""
    words = np.array(" ".join(al.read_corpus(inputs.data / "speechocean/train.csv").column("text")).split())
    return [" ".join(each) for each in np.random.default_rng(0).choice(words, (count, 12)).tolist()]


def table_of(inputs, count):
    rng, path = np.random.default_rng(0), inputs.fresh() / "table.csv"
    times = np.datetime64("2016-01-01T00:00") + rng.integers(10**6, size=count)
    write_table(
        path,
        [
            {
                "path": f"audio/{i}.wav",
                "label": f"show {i % CLASSES}",
                "channel": i % 7,
                "broadcast": time,
                "text": text,
            }
            for i, (time, text) in enumerate(zip(times, sentences(inputs, count), strict=True))
        ],
    )
    return path


def reading_a_table(inputs, count):
    """The floor is splitting it into named cells."""
    path = table_of(inputs, count)
    floor = timed(lambda: list(csv.DictReader(path.read_text().splitlines())))[0]
    return measured(lambda: al.read_corpus(path).recordings, floor=floor)


def metadata(inputs, count):
    recordings = al.read_corpus(table_of(inputs, count)).recordings
    return measured(lambda: al.Metadata(["channel", "broadcast"]).fit_transform(recordings), repeats=1)


def counting_text(inputs, count):
    texts, step = sentences(inputs, count), 10
    seconds = timed(
        lambda: CountVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(texts[::step]), 1
    )[0]
    return measured(
        lambda: Vocabulary.learn(texts, 3, 4),
        lambda _: ([Peer("scikit-learn", step * seconds, 1 / step)], ""),
    )


def trigrams(inputs, count):
    """Returns the work of estimating them."""
    words, text = np.unique([each.split() for each in sentences(inputs, count)], return_inverse=True)
    return partial(ngram.estimate, list(text), words.tolist(), 3)


def reading_arpa(inputs, count):
    programs = kaldi.Programs(inputs)
    al.write_arpa(trigrams(inputs, count)(), programs.folder / "arpa")
    return measured(
        lambda: al.read_arpa(programs.folder / "arpa"), lambda _: ([programs.peer("arpa2fst arpa fst")], "")
    )


def loading_a_model(inputs):
    """The floor is unpacking the file."""
    path = commands.model_path(inputs, "auto")
    with zipfile.ZipFile(path) as file:
        floor = timed(lambda: [file.read(name) for name in file.namelist()])[0]
    return measured(lambda: al.load_model(path), floor=floor, repeats=3)


def decoding_mp3(inputs):
    """The floor of the commands is this time, so it is checked against a bare loop over the same decoder."""
    ours, bare = inputs.long.decoding_seconds, timed(lambda: floors.decode_alone(inputs.long.path), 1)[0]
    return {"Python s": figure(ours)} | judged(ours, [Peer("PyAV", bare)], bare)


def on_vectors_and_text(inputs):
    many = inputs.count(100_000)
    held_out, tuned, fewer = inputs.count(2000, CLASSES), inputs.count(ridge.MOST_TUNED_ON, 100), many // 5
    yield f"MIRA, {CLASSES} classes", f"{held_out:,} recordings", partial(mira, held_out)
    trained = max(many, machines.MOST_EXACT + 1)
    yield "SVMs, 10 classes", f"{trained:,} recordings", partial(svms, trained)
    yield "weighing 13 views by cross-validation", f"{tuned:,} recordings", partial(cross_validation, tuned)
    yield "reading a table", f"{many:,} rows", partial(reading_a_table, inputs, many)
    yield "encoding a category and a date", f"{many:,} rows", partial(metadata, inputs, many)
    yield "counting runs of letters", f"{many:,} sentences", partial(counting_text, inputs, many)
    yield "estimating trigrams", f"{many:,} sentences", lambda: measured(trigrams(inputs, many))
    yield "reading their ARPA file", f"{fewer:,} sentences", partial(reading_arpa, inputs, fewer)
    yield "loading a model", "`auto` of `esc10`", partial(loading_a_model, inputs)
    yield "decoding audio", inputs.long.name, partial(decoding_mp3, inputs)


PARTS = {
    "kernels": ("Kernels on frames", COLUMNS, on_frames),
    "learners": ("Learners, tables and files, on simulated inputs", COLUMNS, on_vectors_and_text),
}
