"""Models that an earlier release wrote must keep their answers. The files in `data` are never made again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import audiolect as al

STORED = Path(__file__).parents[1] / "data" / "models-format-1.zip"
METHODS = ["auto", "units", "class-hmm", "domains", "class-gmm"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model of each method, trained on simulated audio, text and metadata; new recordings; and the answers."""
    folder = tmp_path_factory.mktemp("stored")
    with zipfile.ZipFile(STORED) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_model_gives_its_recorded_answers(method, folder):
    expected, model = (
        json.loads((folder / "answers.json").read_text())[method],
        al.load_model(folder / method),
    )
    recordings = al.read_corpus(folder / "new.csv").recordings
    for source, scores in model.source_scores(recordings).items():
        np.testing.assert_allclose(scores, expected["scores"][source], rtol=0.02, atol=0.02)
    assert [each.label for each in al.segment(model, folder / "new.csv", tier="events")] == expected["events"]
