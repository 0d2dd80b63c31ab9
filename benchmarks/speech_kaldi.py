"""Training and decoding `an4` beside Kaldi's programs: the same cepstra, stages and model size, on one thread.

Kaldi follows its train_mono.sh, train_deltas.sh and train_lda_mllt.sh, cut down to the 82 passes of EM and the 16
alignments that we make of this corpus. Its time leaves out the features and the decoding graph.
Ours is the whole command's, with the features cached.

Get Kaldi with: micromamba create -p .benchmarks/kaldi -c conda-forge 'kaldi=*=cpu*'
"""

import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import kaldiio
import numpy as np
from common import heading, percent, row, run_audiolect, timed

import audiolect as al
from audiolect.features import CEPSTRA
from audiolect.speech import SpeechRecogniser  # noqa: F401 - Importing it registers its stored kinds.
from audiolect.speech.batches import in_batches, map_batches
from audiolect.speech.scoring import count_errors
from audiolect.speech.utterances import speakers_of

SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
MONOPHONE_ALIGNMENTS = 1, 2, 3, 4, 6, 8, 11, 15, 20, 25
TRIPHONE_ALIGNMENTS = 7, 14, 21
SILENCE = 1
SPLICE = "splice-feats --left-context=4 --right-context=4"


class Kaldi:
    def __init__(self, prefix, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{prefix.resolve()}/bin:{os.environ['PATH']}",
            "OPENBLAS_NUM_THREADS": "1",
        }

    def run(self, *commands):
        for command in commands:
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command],
                cwd=self.folder,
                env=self.environment,
                capture_output=True,
                text=True,
            )
            assert not done.returncode, f"{command}\n{done.stderr[-2000:]}"

    def write(self, name, lines):
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def write_speech(self, name, clips, model):
        frames = map_batches(
            lambda batch: batch.cepstra(model.features_), in_batches(clips, speakers_of(clips)), 1, ""
        )
        kaldiio.save_ark(
            str(self.folder / f"{name}.ark"),
            {f"u{i:04}": each[:, :CEPSTRA].copy() for i, each in enumerate(frames)},
        )
        self.write(f"{name}.txt", (f"u{i:04} {clip.text}" for i, clip in enumerate(clips)))

    def write_language(self, lexicon, arpa, clips):
        """Phones are marked with their place in the word, as prepare_lang.sh marks them."""
        self.words = ["<eps>", *lexicon.pronunciations, "#0", "<s>", "</s>"]
        number = {word: index for index, word in enumerate(self.words)}
        self.write("words.txt", (f"{word} {index}" for word, index in number.items()))
        self.write(
            "text",
            (
                f"u{i:04} {' '.join(str(number[w]) for w in clip.text.split())}"
                for i, clip in enumerate(clips)
            ),
        )
        sets = [[SILENCE], *(range(4 * phone - 6, 4 * phone - 2) for phone in range(2, len(lexicon.phones)))]
        self.write("sets", (" ".join(map(str, each)) for each in sets))
        self.write("roots", (f"shared split {' '.join(map(str, each))}" for each in sets))
        self.write("places", (" ".join(str(each[place]) for each in sets[1:]) for place in range(4)))
        states = "".join(
            f"<State> {s} <PdfClass> {s} <Transition> {s} 0.75 <Transition> {s + 1} 0.25 </State> "
            for s in range(3)
        )
        first_mark = sets[-1][-1] + 1
        phones = " ".join(map(str, range(1, first_mark)))
        self.write(
            "topo",
            [
                f"<Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones>",
                f"{states}<State> 3 </State> </TopologyEntry> </Topology>",
            ],
        )
        for name, marked in (("L", False), ("Lmarked", True)):
            arcs, seen, free = ["0 1 0 0 0.693", f"0 1 {SILENCE} 0 0.693", f"2 1 {SILENCE} 0"], Counter(), 3
            for word in lexicon.pronunciations:
                for way in lexicon.ways_to_say(word):
                    seen[way] += 1
                    labels = [4 * p - 6 + (i == 0) + 2 * (i == len(way) - 1) for i, p in enumerate(way)]
                    labels += [first_mark + seen[way]] * marked
                    source, output = 1, number[word]
                    for label in labels[:-1]:
                        arcs.append(f"{source} {free} {label} {output}")
                        source, output, free = free, 0, free + 1
                    arcs += [f"{source} {target} {labels[-1]} {output} 0.693" for target in (1, 2)]
            self.write(f"{name}.txt", [*arcs, *[f"1 1 {first_mark} {number['#0']}"] * marked, "1"])
            self.run(f"fstcompile {name}.txt | fstarcsort --sort_type=olabel > {name}.fst")
        self.write("marks", range(first_mark, first_mark + max(seen.values()) + 1))
        text = arpa.read_text()
        self.write("lm", [text[text.rindex("\\data\\") :]])
        self.run("arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt lm G.fst")

    def align(self, beam=10):
        self.run(
            f"gmm-align-compiled {SCALES} --beam={beam} --retry-beam=40 mdl ark:graphs ark:feats ark:ali"
        )

    def iterate(self, passes, alignments, first, last, mllt=()):
        for number in range(1, passes):
            if number in alignments:
                self.align()
            if number in mllt:
                self.run(
                    f"ali-to-post ark:ali ark:- | weight-silence-post 0 {SILENCE} mdl ark:- ark:post",
                    "gmm-acc-mllt --rand-prune=4 mdl ark:feats ark:post macc && est-mllt turn macc",
                    "gmm-transform-means turn mdl mdl && compose-transforms turn lda lda",
                    self.project("train", "feats"),
                )
            size = round(np.interp(number, [1, passes - 7], [first, last]))
            self.run(
                f"gmm-acc-stats-ali mdl ark:feats ark:ali acc && gmm-est --mix-up={size} --power=0.25 mdl acc mdl"
            )

    def project(self, name, output):
        return f"{SPLICE} ark:{name}.ark ark:- | transform-feats lda ark:- ark:{output}"

    def tie(self, states):
        self.run(
            f"acc-tree-stats --ci-phones={SILENCE} mdl ark:feats ark:ali stats",
            "cluster-phones stats sets questions && cat places >> questions && compile-questions topo questions qst",
            f"build-tree --max-leaves={states} --cluster-thresh=0 stats roots qst topo tree",
            "gmm-init-model tree stats topo new && convert-ali mdl new tree ark:ali ark:moved",
            "mv new mdl && mv moved ali && compile-train-graphs tree mdl L.fst ark:text ark:graphs",
        )

    def train(self, states, gaussians):
        self.run(
            "add-deltas ark:train.ark ark:feats",
            "gmm-init-mono --shared-phones=sets --train-feats=ark:feats topo 39 mdl tree",
            "compile-train-graphs tree mdl L.fst ark:text ark:graphs",
            "align-equal-compiled ark:graphs ark:feats ark:ali",
            "gmm-acc-stats-ali mdl ark:feats ark:ali acc && gmm-est --min-gaussian-occupancy=3 mdl acc mdl",
        )
        self.iterate(30, MONOPHONE_ALIGNMENTS, 105, 630)
        self.tie(states)
        self.iterate(27, TRIPHONE_ALIGNMENTS, states, gaussians // 3)
        self.run(
            f"ali-to-post ark:ali ark:- | weight-silence-post 0 {SILENCE} mdl ark:- ark:post",
            f"{SPLICE} ark:train.ark ark:- | acc-lda --rand-prune=4 mdl ark:- ark:post lacc",
            "est-lda --dim=39 lda lacc",
            self.project("train", "feats"),
        )
        self.tie(states)
        self.iterate(27, TRIPHONE_ALIGNMENTS, states, gaussians, mllt=(2, 4, 6))

    def decode(self, beam, weight):
        self.run(
            self.project("test", "-")
            + f" | gmm-decode-faster --beam={beam} --acoustic-scale={1 / weight} mdl HCLG.fst ark:- ark,t:heard"
        )
        heard = {key: rest for key, *rest in map(str.split, (self.folder / "heard").read_text().splitlines())}
        return {key: " ".join(self.words[int(word)] for word in words) for key, words in heard.items()}


def an4(args):
    data, folder = args.data / "an4", tempfile.TemporaryDirectory()
    work = Path(folder.name)
    training, test = (
        [al.Clip(each) for each in al.read_corpus(data / name).recordings]
        for name in ("train.csv", "test.csv")
    )
    command = (
        "speech",
        "train",
        data / "train.csv",
        "--lexicon",
        data / "lexicon.txt",
        "--lm",
        data / "unigram.arpa",
    )
    single = {"OPENBLAS_NUM_THREADS": "1"}
    seconds, memory = min(
        run_audiolect(*command, "-o", work / "ours", "--jobs", 1, **single) for _ in range(2)
    )
    model = al.load_model(work / "ours").set_params(n_jobs=1)
    size = model.mixtures_.n_states, len(model.mixtures_.weights)

    kaldi = Kaldi(args.kaldi, work)
    kaldi.write_speech("train", training, model)
    kaldi.write_speech("test", test, model)
    kaldi.write_language(model.lexicon, data / "unigram.arpa", training)
    theirs = timed(lambda: kaldi.train(*size), 1)[0]
    heading("Training {} states with {} Gaussians".format(*size), "audiolect, s", "MiB", "Kaldi, s", "Ratio")
    row(f"{seconds:.1f}", f"{memory:.0f}", f"{theirs:.1f}", f"{theirs / seconds:.1f}×")

    def report(system, beam, seconds, texts):
        counts = count_errors([clip.text for clip in test], texts).sum(axis=0)
        row(system, beam, percent(counts[1:].sum() / counts[0]), f"{seconds:.2f}")

    kaldi.run(
        "compile-graph --read-disambig-syms=marks --self-loop-scale=0.1 tree mdl Lmarked.fst G.fst HCLG.fst"
    )
    heading("Decoding the test set", "System", "Beam", "Word errors, %", "Seconds")
    for beam in (8, 10, 13, 16, 20):
        seconds, heard = timed(lambda beam=beam: kaldi.decode(beam, model.lm_weight))
        report("Kaldi", beam, seconds, [heard.get(f"u{i:04}", "") for i in range(len(test))])
    for beam in (100, 130, 160, 200):
        report("audiolect, loaded", beam, *timed(lambda beam=beam: model.set_params(beam=beam).predict(test)))
    seconds, memory = run_audiolect(
        "speech", "decode", work / "ours", data / "test.csv", "--jobs", 1, **single
    )
    print(f"\nThe whole decode command, with Python's start: {seconds:.2f} s and {memory:.0f} MiB")


PARTS = [an4]
