import numpy as np
import pandas as pd
import pytest

import audiolect as al
from audiolect.io import stream_audio
from audiolect.pipeline.inputs import as_corpus


@pytest.fixture(scope="module")
def model(archive):
    return al.train(archive / "new", method="class-gmm")


def test_every_way_to_name_recordings_gives_the_same_answers(model, archive):
    recordings = al.read_corpus(archive / "train").recordings[::8]
    paths = [each.path for each in recordings]
    sampled = [(np.concatenate(list(stream_audio(each, 16000))), 16000) for each in recordings]
    expected = [each[1:3] for each in al.predict(model, paths)]
    assert len({label for label, _ in expected}) == 4
    mixed = [al.Corpus(recordings[:1]), str(paths[1]), al.Clip(recordings[2]), sampled[3]]
    for source in (recordings, iter(paths), pd.Series(paths), pd.DataFrame({"Path": paths}), sampled, mixed):
        assert [each[1:3] for each in al.predict(model, source)] == expected
    for source in (recordings[0], al.Clip(recordings[0]), sampled[0]):
        assert [each[1:3] for each in al.predict(model, source)] == expected[:1]
    assert [each.path for each in al.predict(model, sampled[:2])] == ["samples 1", "samples 2"]


def test_a_data_frames_empty_cells_are_empty():
    table = pd.DataFrame(
        {"path": ["a.wav", "b.wav"], "label": ["dog", None], "end": [np.nan, 2.5], 3: [1, 2]}
    )
    corpus = as_corpus(table)
    assert (corpus.labels(), corpus.column("3")) == (["dog", ""], ["1", "2"])
    assert [each.end for each in corpus.recordings] == [None, 2.5]


@pytest.mark.parametrize("source", [None, 3, np.zeros(16000), [object()]])
def test_anything_else_is_refused_with_what_is_taken(source):
    with pytest.raises(al.UsageError, match="expected a path"):
        as_corpus(source)
