import gc
import os
from pathlib import Path

import numpy as np
import psutil
import pytest

from audiolect import FileError, Recording
from audiolect.io import stream_audio
from audiolect.io.audio import decoders
from audiolect.runtime import parallel


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(decoders, "START_SECONDS", 0.0)


def in_company(work):
    return next(iter(parallel.map_in_order(lambda run: run and work(), [True, False], 2)))


def test_another_process_gives_the_same_samples_and_errors_and_ends_with_its_thread(
    archive, tmp_path, monkeypatch
):
    monkeypatch.chdir(archive)
    (tmp_path / "bad.wav").write_text("not audio")
    good = Recording(Path("new/rain/rain-01.wav"), start=0.5)

    def work():
        next(decoders.decoded(good, 16_000))  # An answer that is left half read is not taken for the next.
        with pytest.raises(FileError, match=r"bad\.wav: is not an audio"):
            list(decoders.decoded(Recording(tmp_path / "bad.wav"), 8000))
        return list(decoders.decoded(good, 8000)), psutil.Process(decoders._own.decoder._process.pid)

    blocks, process = in_company(work)
    np.testing.assert_equal(blocks, list(stream_audio(good, 8000)))
    assert process.pid != os.getpid()
    gc.collect()
    process.wait(60)


def test_a_decoder_that_dies_costs_one_file(archive):
    recording = Recording(archive / "new/rain/rain-01.wav")

    def work():
        list(decoders.decoded(recording, 16_000))
        decoders._own.decoder._process.kill()
        with pytest.raises(FileError, match="has died"):
            list(decoders.decoded(recording, 16_000))
        return sum(map(len, decoders.decoded(recording, 16_000)))

    assert in_company(work) == 32_000
