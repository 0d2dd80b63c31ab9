import json
import zipfile
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


def test_a_model_says_what_it_holds_and_how_it_was_made(archive, cli, tmp_path):
    cli("train", archive / "new", "-o", tmp_path / "model", "--method", "class-gmm", "--seed", 5)
    facts = {row["property"]: row["value"] for row in cli("inspect", tmp_path / "model").rows}
    assert (facts["method"], facts["seed"], facts["band"]) == ("class-gmm", "5", "20-8000 Hz")
    assert facts["training recordings"] == "birds: 3; engine: 3; rain: 3; siren: 3"


@pytest.mark.parametrize(
    "bundle", ["data/models-format-1.zip", "speech/gmm-format-1.zip", "archive/format-1.zip"]
)
def test_whatever_an_earlier_release_stored_is_described(bundle, cli, tmp_path):
    with zipfile.ZipFile(TESTS / bundle) as stored:
        stored.extractall(tmp_path)
    archives = [each.parent for each in tmp_path.rglob("catalogue.sqlite")]
    subjects = archives or [each for each in tmp_path.rglob("*") if zipfile.is_zipfile(each)]
    assert subjects
    for subject in subjects:
        facts = json.loads(cli("inspect", subject, "--json").stdout)
        assert facts["recordings"] > 0 if archives else facts["format"] == 1
        assert facts["tiers"] if archives else "audio" in facts["sources"]


def test_anything_else_is_refused(archive, cli):
    assert "not an archive" in cli("inspect", archive, status=1).stderr
    assert "not an audiolect model" in cli("inspect", archive / "new/rain/rain-01.wav", status=1).stderr
