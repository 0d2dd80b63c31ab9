"""Runs the docstrings' examples, each in its own copy of a folder of simulated recordings and models."""

import doctest
import importlib
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from speech import simulated_speech

import audiolect
from audiolect.report.simulation import simulate, simulate_archive, write_wav

PACKAGE = Path(audiolect.__file__).parent


def examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        if ">>>" in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
            found = doctest.DocTestFinder().find(
                importlib.import_module(name), globs={"audiolect": audiolect}
            )
            yield from (each for each in found if each.examples)


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("examples")):
        simulate_archive(Path("sounds"), 8, seed=1, seconds=2)
        simulate_archive(Path("new"), 3, seed=2, seconds=2)
        rng = np.random.default_rng(7)
        write_wav(np.concatenate([simulate(sound, 5, rng) for sound in ("siren", "rain")]), Path("night.wav"))
        audiolect.train("sounds", "sounds.model")
        audiolect.discover("sounds", "discovery.model", units=8, domains=4, symbols=32)
        audiolect.index("sounds", "archive", model="discovery.model")
        simulated_speech.write_corpus(Path("speech"), "train", [0.94, 0.98, 1.02, 1.06], 16, seed=1)
        simulated_speech.write_corpus(Path("speech"), "test", [0.96, 1.04], 6, seed=2)
        ways = [f"{word} {way}\n" for word, each in simulated_speech.WORDS.items() for way in each]
        Path("speech/lexicon.txt").write_text("".join(ways))
        audiolect.train_speech("speech/train.csv", "speech.model", lexicon="speech/lexicon.txt")
    return folder


@pytest.mark.parametrize("example", list(examples()), ids=lambda each: each.name.removeprefix("audiolect."))
def test_the_example_gives_what_it_shows(example, material, tmp_path):
    report = []
    with chdir(shutil.copytree(material, tmp_path / "copy")):
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        failed, _ = runner.run(example, out=report.append)
    assert not failed, "".join(report)
