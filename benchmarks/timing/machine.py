"""The rows for start-up, for a processor with AVX2 alone, and for two cores."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from unittest import mock

from common import run_audiolect, timed

from timing import commands, floors
from timing.inputs import Inputs
from timing.runs import empty_cache, once_compiled
from timing.tables import figure
from timing.workloads import workloads

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+cmov,+f16c,+fma,+lzcnt,+popcnt,+sse4.2",
    "OPENBLAS_CORETYPE": "Haswell",
}
KERNELS = {
    "one EM pass, 1,024 Gaussians": lambda loads: loads.em_pass(),
    "tokenising, 1,024 Gaussians": lambda loads: loads.tokenising(),
    "bigram decoding, 64 units": lambda loads: loads.decoding(64, 2),
    "trigram decoding, 200 units": lambda loads: loads.decoding(200, 3),
    "Baum-Welch along transcripts": lambda loads: loads.baum_welch(),
}


def start_up(inputs):
    def whole(words, **environment):
        with empty_cache(inputs) as folder:
            return run_audiolect(*(str(word).replace("{new}", str(folder)) for word in words), **environment)

    def cells(seconds, peak):
        return {"Command s": figure(seconds), "Peak MiB": f"{peak:.0f}"}

    def predict():
        return "predict", commands.model_path(inputs, "auto"), inputs.clip.path

    def usual_predict():
        return cells(*min(whole(predict()) for _ in range(4)))

    def first_run(words):
        compiled, words = str(inputs.fresh()), (*words(), "--jobs", 1)
        first, second = (whole(words, NUMBA_CACHE_DIR=compiled) for _ in range(2))
        extra = first[0] - second[0]
        return cells(*first) | {"Compiling s": figure(extra)}

    an4, new = inputs.data / "an4", ("-o", "{new}/new")
    firsts = {
        ("predict", inputs.clip.name): predict,
        ("demo", "simulated sounds"): lambda: ("demo", "{new}/demo"),
        ("index", "20 clips"): lambda: ("index", inputs.corpus("esc10/clips.csv", 0.05), *new),
        ("speech train", "48 utterances"): lambda: (
            "speech", "train", inputs.corpus("an4/train.csv", 0.05), "--lexicon", an4 / "lexicon.txt", *new,
        ),
    }  # fmt: skip
    yield "`--help`", "", lambda: cells(*min(whole(["--help"]) for _ in range(3)))
    yield "`predict`", inputs.clip.name, usual_predict
    for (command, on), words in firsts.items():
        yield f"the very first `{command}`", on, partial(first_run, words)


def _time_kernel(name, jobs, *settings):
    """The seconds, and the floor."""
    work, flops = KERNELS[name](workloads(_inputs(*settings)))
    return [timed(partial(work, each), 2)[0] for each in jobs], floors.arithmetic(flops)


@cache
def _inputs(*settings):
    return Inputs(*settings)


def processors(inputs):
    """The floor with AVX2 is that of BLAS held to it as well."""
    settings = inputs.data, inputs.kaldi, inputs.work.parent, inputs.fresh(), inputs.scale

    def kernel(name):
        (one, two), _ = _time_kernel(name, (1, 2), *settings)
        with mock.patch.dict(os.environ, AVX2, NUMBA_CACHE_DIR=str(compiled)):
            (narrow,), floor = child.submit(_time_kernel, name, (1,), *settings).result()
        return threads(one, two) | {
            "AVX2 s": figure(narrow),
            "Times as slow": f"{narrow / one:.1f}",
            "Over its floor": f"{narrow / floor:.1f}",
        }

    compiled = inputs.fresh()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        for name in KERNELS:
            yield name, f"{30 * inputs.scale:g} min", partial(kernel, name)


def threads(one, two):
    return {"One thread s": figure(one), "Two s": figure(two), "Times as fast": f"{one / two:.2f}"}


def cores(inputs):
    """Whole commands, start-up included."""

    def both(words, audio):
        def seconds(jobs):
            with empty_cache(inputs) as folder:
                typed = (str(word).format(new=folder, audio=audio.path) for word in words())
                return run_audiolect(*typed, "--quiet", "--jobs", jobs)[0]

        return threads(once_compiled(partial(seconds, 1)), seconds(2))

    def model(method):
        return commands.model_path(inputs, method)

    work = {
        "`predict`": lambda: ("predict", model("auto"), "{audio}", "-o", "{new}/rows.csv"),
        "`train`": lambda: ("train", "{audio}", "-o", "{new}/model"),
        "`index --model`": lambda: ("index", "{audio}", "-o", "{new}/archive", "--model", model("auto")),
    }
    for name, words in work.items():
        for audio in (inputs.short, inputs.programmes):
            yield name, audio.name, partial(both, words, audio)


PARTS = {
    "start-up": ("Start-up", ("Command s", "Peak MiB", "Compiling s"), start_up),
    "cores": ("Commands on two cores", ("One thread s", "Two s", "Times as fast"), cores),
    "processors": (
        "Kernels on two threads, and AVX2 alone",
        ("One thread s", "Two s", "Times as fast", "AVX2 s", "Times as slow", "Over its floor"),
        processors,
    ),
}
