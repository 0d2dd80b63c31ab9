"""Kaldi's programs as peers, on the same frames and the same trained models as ours."""

from functools import cache

import kaldiio
import numpy as np
from common import timed
from speech_kaldi import Kaldi

from audiolect.models.trellis import STATES
from timing.tables import Peer

MFCC = "compute-mfcc-feats --dither=0 --num-mel-bins=40 --use-energy=false --snip-edges=false"


class Programs(Kaldi):
    """A command reads `ark:frames`, which holds a `share` of the work."""

    def __init__(self, inputs, recordings=(), share=1.0):
        super().__init__(inputs.kaldi, inputs.fresh())
        self.recordings, self.share = recordings, share
        for name, chosen in (("frames", recordings), ("least", [each[:20] for each in recordings[:1]])):
            kaldiio.save_ark(str(self.folder / name), {f"u{i:05}": each for i, each in enumerate(chosen)})

    def peer(self, command, name=None, full="ark:frames", least="ark:least"):
        """The time to start and to load a model is not scaled up."""
        fixed = timed(lambda: self.run(command.replace(full, least)), 2)[0] if self.share < 1 else 0.0
        seconds = timed(lambda: self.run(command), 1)[0]
        scaled = fixed + max(seconds - fixed, 0) / self.share
        return Peer(name or f"`{command.split()[0]}`", scaled, self.share, program=True)

    def numbers(self, name):
        return np.array([int(word) for word in (self.folder / name).read_text().split() if word.isdigit()])

    def write_mixture(self, mixture):
        self.write("gmm.txt", [_mixture_text(mixture, 0)])
        self.run("gmm-global-copy gmm.txt gmm")

    def write_units(self, hmms):
        """Each of our states is a one-state phone, whose first transition is label 2 × state + 1."""
        states = range(hmms.emissions.n_states)
        self.write(
            "topo",
            [
                f"<Topology> <TopologyEntry> <ForPhones> {' '.join(str(state + 1) for state in states)} </ForPhones>",
                "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State>",
                "<State> 1 </State> </TopologyEntry> </Topology>",
            ],
        )
        self.run("gmm-init-mono --binary=false topo 39 flat tree")
        head = (self.folder / "flat").read_text().split("<DiagGMM>")[0]
        self.write("model.txt", [head, *(_mixture_text(hmms.emissions, state) for state in states)])
        self.run("gmm-copy model.txt model")

    def write_graph(self, hmms, grammar):
        """A node for each context of the grammar, and a copy of the unit that leads to it."""
        count, n_contexts = hmms.n_units, len(grammar.rows)
        last = np.full(n_contexts, count)
        last[grammar.contexts] = np.arange(count)
        lines = []
        for context, (unit, costs) in enumerate(
            zip(last.tolist(), (-grammar.rows).round(4).tolist(), strict=True)
        ):
            if context and unit == count:
                continue
            onward = (n_contexts + STATES * grammar.contexts[unit % len(grammar.contexts)]).tolist()
            lines += [f"{context} {onward[v]} {2 * v + 1} 0 {costs[v]}" for v in range(count)]
            if context:
                first = n_contexts + STATES * context
                lines.append(f"{context} {costs[-1]}")
                for state, step in np.argwhere(hmms.transitions[unit] > 0).tolist():
                    to = state + step
                    arc = f"{first + to} {2 * (to * count + unit) + 1}" if to < STATES else f"{context} 0"
                    lines.append(f"{first + state} {arc} 0 {-hmms.log_transitions[unit, state, step]}")
        self.write("graph.txt", lines)
        self.run("fstcompile graph.txt graph")

    def decode_units(self, beam=16):
        """The peer, and the state of each frame. The scale of 1 makes this beam narrower, and quicker, than usual."""
        options = f"--beam={beam} --acoustic-scale=1"
        peer = self.peer(
            f"gmm-decode-faster {options} model graph ark:frames ark:words ark,t:path",
            f"`gmm-decode-faster`, beam {beam}",
        )
        return peer, self.numbers("path") // 2

    def tokenise(self):
        return self.peer("gmm-gselect --n=1 gmm ark:frames ark,t:best"), self.numbers("best")


@cache
def mfcc(inputs, audio):
    """Without the deltas."""
    (paths, share), programs = audio.waves, Programs(inputs)
    programs.write("waves", (f"{path.stem} {path}" for path in paths))
    programs.write("one", [f"clip {inputs.clip.path}"])
    programs.share = share
    return audio.for_peer(programs.peer(f"{MFCC} scp:waves ark:out", full="scp:waves", least="scp:one"))


def _mixture_text(model, state):
    rows = slice(*model.offsets[state : state + 2])

    def matrix(values):
        return "[\n" + "\n".join(" ".join(map(str, line)) for line in values.tolist()) + " ]"

    return (
        f"<DiagGMM> <WEIGHTS> [ {' '.join(map(str, model.weights[rows]))} ] "
        f"<MEANS_INVVARS> {matrix(model.means[rows] / model.variances[rows])} "
        f"<INV_VARS> {matrix(1 / model.variances[rows])} </DiagGMM>"
    )
