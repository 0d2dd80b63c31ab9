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
        next(decoders.decoded(good, 11_025))  # An answer that is left half read is not taken for the next.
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
        list(decoders.decoded(recording, 8000))
        decoders._own.decoder._process.kill()
        with pytest.raises(FileError, match="has died"):
            list(decoders.decoded(recording, 8000))
        return sum(map(len, decoders.decoded(recording, 8000)))

    assert in_company(work) == 16_000


@pytest.mark.parametrize(("jobs", "rate", "processes"), [(2, 8000, 1), (1, 8000, 0), (2, 16_000, 0)])
def test_a_spare_core_decodes_a_long_file_unless_it_is_plain_wav(archive, monkeypatch, jobs, rate, processes):
    monkeypatch.setattr(decoders, "HUGE_BYTES", 1000)
    recording, before = Recording(archive / "new/rain/rain-01.wav"), set(psutil.Process().children())

    def work(_):
        blocks = decoders.decoded(recording, rate)
        first, started = next(blocks), set(psutil.Process().children()) - before
        return [first, *blocks], started

    [(blocks, started)] = parallel.map_in_order(work, [None], jobs)
    np.testing.assert_equal(blocks, list(stream_audio(recording, rate)))
    assert len(started) == processes
    assert not any(each.is_running() for each in started)
