"""Each zip holds a tiny recogniser of simulated speech as its format first wrote it. It must never be made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from audiolect import load_model


@pytest.mark.parametrize("acoustic", ["gmm", "dnn"])
def test_a_stored_recogniser_gives_its_recorded_answers(acoustic, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{acoustic}-format-1.zip"), tmp_path)
    model = load_model(tmp_path / "model")
    for name, answer in json.loads((tmp_path / "answers.json").read_text()).items():
        recording, text = [tmp_path / name], [" ".join(word for word, *_ in answer["words"])]
        found = {"words": model.transcribe(recording), "phones": model.align(recording, text, phones=True)}
        for tier, (timed,) in found.items():
            assert [each.text for each in timed] == [label for label, *_ in answer[tier]]
            np.testing.assert_allclose(
                [each[1:] for each in timed], [each[1:] for each in answer[tier]], atol=1
            )
        assert model.predict_domains(recording) == [answer["domain"]]
