"""The kernels beside Kaldi's programs, on the same audio and the same trained models, on one thread each.

Get Kaldi with: micromamba create -p KALDI -c conda-forge 'kaldi=*=cpu*'
"""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import kaldiio
import librosa
import numpy as np
from common import heading, main, row, run_audiolect, timed
from threadpoolctl import threadpool_limits

import audiolect as al
from audiolect import parallel
from audiolect.corpus import stream_audio
from audiolect.features import load_all_frames, variance_floor
from audiolect.features.cepstra import cepstra
from audiolect.features.filterbank import log_mel_energies
from audiolect.gaussian import expectation, grow_mixture, mean_and_variance
from audiolect.hmm import loop_grammar
from audiolect.tasks.simulation import write_wav

FOLDER = tempfile.TemporaryDirectory()
WORK = Path(FOLDER.name)


def kaldi(args, command, repeats=3):
    environment = os.environ | {
        "PATH": f"{args.kaldi.resolve()}/bin:{os.environ['PATH']}",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return timed(
        lambda: subprocess.run(command.split(), cwd=WORK, env=environment, check=True, capture_output=True),
        repeats,
    )[0]


def compare(work, peer, ours, theirs, note=""):
    row(work, f"{ours:.3f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}×", note)


@cache
def speech(data):
    """Features to train on, and half an hour of other speakers' to time."""
    train, test = (
        load_all_frames(al.read_corpus(data / "speechocean" / name).recordings, al.FeatureSettings(), None)
        for name in ("train.csv", "test.csv")
    )
    test = test[: np.searchsorted(np.cumsum([len(each) for each in test]), 180_000)]
    kaldiio.save_ark(str(WORK / "test.ark"), {f"u{number:04}": each for number, each in enumerate(test)})
    return train[::2], test


def gmm_text(model, state):
    rows = slice(*model.offsets[state : state + 2])

    def matrix(values):
        return "[\n" + "\n".join(" ".join(map(str, line)) for line in values) + " ]"

    return (
        f"<DiagGMM> <WEIGHTS> [ {' '.join(map(str, model.weights[rows]))} ] "
        f"<MEANS_INVVARS> {matrix(model.means[rows] / model.variances[rows])} "
        f"<INV_VARS> {matrix(1 / model.variances[rows])} </DiagGMM>\n"
    )


def mfcc(args):
    recordings = al.read_corpus(args.data / "speechocean/train.csv").recordings[:600]
    samples = np.concatenate([block for each in recordings for block in stream_audio(each, 16000)]).clip(
        -1, 1
    )
    options = "--dither=0 --num-mel-bins=40 --use-energy=false --snip-edges=false"
    command = f"compute-mfcc-feats {options} scp:wav.scp ark:o.ark"
    (WORK / "wav.scp").write_text("a a.wav\n")
    write_wav(samples[: 1800 * 16000], WORK / "a.wav")

    def ours():
        energies = log_mel_energies(stream_audio(al.Recording(WORK / "a.wav"), 16000))
        return cepstra(energies, al.FeatureSettings(range_db=None))

    (seconds, frames), theirs = timed(ours), kaldi(args, command)
    [(_, expected)] = kaldiio.load_ark(str(WORK / "o.ark"))
    gap = np.quantile(abs(frames[:, :13] - expected), 0.999)
    compare(
        "MFCC of a 30 min WAV", "`compute-mfcc-feats`", seconds, theirs, f"99.9% of values within {gap:.0e}"
    )
    settings = {"sr": 16000, "n_mfcc": 13, "n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 40}
    with threadpool_limits(1):
        theirs = timed(lambda: librosa.feature.mfcc(y=librosa.load(WORK / "a.wav", sr=None)[0], **settings))[
            0
        ]
    compare("the same", "librosa", seconds, theirs)
    for hours in (0.5, 10):
        write_wav(np.resize(samples, int(hours * 3600 * 16000)), WORK / "a.wav")
        with tempfile.TemporaryDirectory() as empty:
            seconds, _ = run_audiolect(
                "features", WORK / "a.wav", "-o", WORK / "o.npy", AUDIOLECT_CACHE=empty
            )
        theirs = kaldi(args, command, 1)
        compare(
            f"whole `features` command, {hours} h",
            "`compute-mfcc-feats`",
            seconds,
            theirs,
            "with start-up, and filling the cache",
        )


def mixture(args):
    train, test = speech(args.data)
    frames, floor = np.concatenate(test), variance_floor(mean_and_variance(train)[1])
    model = grow_mixture(np.concatenate(train), 1024, variance_floor=floor, rng=np.random.default_rng(0))
    (WORK / "gmm.txt").write_text(gmm_text(model, 0))
    kaldi(args, "gmm-global-copy gmm.txt gmm", 1)

    theirs = kaldi(args, "gmm-global-acc-stats gmm ark:test.ark acc")
    one, two = (timed(lambda jobs=jobs: expectation(model, frames, jobs), 5)[0] for jobs in (1, 2))
    compare(
        "one EM pass, 1,024 Gaussians",
        "`gmm-global-acc-stats`",
        one,
        theirs,
        f"two threads: {one / two:.2f}× one",
    )

    theirs = kaldi(args, "gmm-gselect --n=1 gmm ark:test.ark ark,t:best.txt")
    seconds, best = timed(lambda: [model.best_gaussians(each) for each in test])
    expected = [int(word) for word in (WORK / "best.txt").read_text().split() if word.isdigit()]
    compare(
        "tokenising, 1,024 Gaussians",
        "`gmm-gselect`",
        seconds,
        theirs,
        f"{np.mean(np.concatenate(best) == expected):.3%} the same",
    )


def write_decoder(args, hmms, grammar, scale):
    """Each of our states is a one-state phone, whose first transition is label 2 × state + 1."""
    count, states = hmms.n_units, hmms.emissions.n_states
    (WORK / "topo").write_text(
        f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, range(1, states + 1)))} </ForPhones> <State> 0 "
        "<PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> </Topology>"
    )
    kaldi(args, "gmm-init-mono --binary=false topo 39 flat tree", 1)
    head = (WORK / "flat").read_text().split("<DiagGMM>")[0]
    (WORK / "model.txt").write_text(
        head + "".join(gmm_text(hmms.emissions, state) for state in range(states))
    )
    kaldi(args, "gmm-copy model.txt model", 1)

    # Nodes 0 to count are the grammar's contexts; the states follow.
    lines = []
    for context, scores in enumerate(grammar.rows * -scale):
        lines += [f"{context} {count + 1 + unit} {2 * unit + 1} 0 {scores[unit]}" for unit in range(count)]
        lines += [f"{context} {scores[-1]}"] * (context > 0)
    for unit, state, step in np.argwhere(hmms.transitions > 0):
        target = (state + step) * count + unit
        arc = f"{count + 1 + target} {2 * target + 1}" if target < states else f"{unit + 1} 0"
        lines.append(
            f"{count + 1 + state * count + unit} {arc} 0 {-scale * hmms.log_transitions[unit, state, step]}"
        )
    (WORK / "graph.txt").write_text("\n".join(lines) + "\n")
    kaldi(args, "fstcompile graph.txt graph", 1)


def decoding(args):
    train, test = speech(args.data)
    units = al.AcousticUnits(64, n_gaussians=8).fit(train)
    grammar = loop_grammar(units.language_model_, units.language_weight)
    (one, found), (two, _) = (
        timed(lambda jobs=jobs: list(parallel.map_in_order(units.transcribe, test, jobs)), 5)
        for jobs in (1, 2)
    )
    ours = np.concatenate([each.units.repeat(each.lengths) for each in found])
    print(f"<!-- {len(units.hmms_.emissions.weights)} Gaussians; two threads: {one / two:.2f}× one -->")
    # Kaldi's beam applies after its acoustic scale, which by custom undoes the language weight.
    for beam, scale in ((1e6, 1), (16, 1 / units.language_weight), (16, 1)):
        write_decoder(args, units.hmms_, grammar, scale)
        options = f"--beam={beam} --acoustic-scale={scale}"
        theirs = kaldi(
            args, f"gmm-decode-faster {options} model graph ark:test.ark ark:words ark,t:path.txt", 1
        )
        labels = np.array([int(word) for word in (WORK / "path.txt").read_text().split() if word.isdigit()])
        search = "unpruned" if beam > 16 else f"beam 16, acoustic scale {scale}"
        same = f"{np.mean(labels // 2 % 64 == ours):.3%} of frames the same"
        compare("exact bigram decoding, 64 × 5 × 8", f"`gmm-decode-faster`, {search}", one, theirs, same)


if __name__ == "__main__":
    heading("Seconds on one thread", "Work", "audiolect", "Peer", "Its time", "Ratio", "Note")
    main(__doc__, [mfcc, mixture, decoding], kaldi="the conda environment that holds Kaldi")
