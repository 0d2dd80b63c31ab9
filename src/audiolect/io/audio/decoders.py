"""Decoding in a process beside each thread.

PyAV gives up the GIL and takes it again for every packet, so threads that decode at once are slower than one.
Where a core is spare, such a process also decodes a long file while the thread analyses it.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from audiolect.core.errors import FileError
from audiolect.io.audio.media import Samples, stream_audio
from audiolect.io.audio.riff import wave_chunks
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_size
from audiolect.runtime import parallel

START_SECONDS = 0.15
"""What a process costs. A thread starts one after decoding for this long, or for a file of `LARGE_BYTES`."""
LARGE_BYTES = 2 << 20
HUGE_BYTES = 16 << 20
"""From this size, a file repays a process of its own."""
_SERVE = "from audiolect.io.audio.decoders import serve; serve()"
_CAN_START = bool(sys.executable) and not hasattr(sys, "frozen")


class _OfThread(threading.local):
    decoder: "_Decoder | None" = None
    seconds = 0.0


_own = _OfThread()
if hasattr(os, "register_at_fork"):  # The decoder stays the parent's.
    os.register_at_fork(after_in_child=lambda: setattr(_own, "decoder", None))


def decoded(recording: Recording, rate: int) -> Iterator[Samples]:
    """The blocks of `stream_audio`."""
    is_pooled = parallel.in_thread_pool()
    is_worth_asking = _CAN_START and (is_pooled or parallel.has_spare_core())
    size = _bytes_to_decode(recording, rate) if is_worth_asking else None
    if size is not None and is_pooled and (_own.seconds >= START_SECONDS or size > LARGE_BYTES):
        # It is given back only if its answer is read to the end.
        decoder, _own.decoder, _own.seconds = _own.decoder or _Decoder(), None, START_SECONDS
        error = yield from decoder.stream(recording, rate)
        _own.decoder = decoder
    elif size is not None and size > HUGE_BYTES:
        error = yield from _Decoder().stream(recording, rate)
    else:
        began, error = time.perf_counter(), None
        yield from stream_audio(recording, rate)
        _own.seconds += time.perf_counter() - began
    if error:
        raise error


def _bytes_to_decode(recording: Recording, rate: int) -> int | None:
    """None for a WAV file that needs no decoder. A cut's are not known, and count as 0."""
    if wave_chunks(recording.path).plain_rate == rate:
        return None
    return file_size(recording.path, recording.name) if recording.end is None else 0


class _Decoder:
    """The process ends with this object, or with ours."""

    def __init__(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL,
            env=environment,
        )  # fmt: skip
        weakref.finalize(self, _stop, self._process, os.getpid())

    def stream(self, recording: Recording, rate: int) -> Generator[Samples, None, Exception | None]:
        """Yields the blocks, and returns the exception that ended them, if any."""
        try:
            pickle.dump(
                (replace(recording, path=recording.path.absolute(), columns={}), rate), self._process.stdin
            )
            self._process.stdin.flush()
            while not isinstance(answer := pickle.load(self._process.stdout), Exception | None):
                yield answer
        except (OSError, EOFError, pickle.UnpicklingError):
            raise FileError(recording.name, "the process that was decoding it has died") from None
        return answer


def _stop(process: Any, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError), process:
            process.kill()


def serve() -> None:
    """The other process. Ctrl-C would reach it first, and look like a bad file."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # A pipe that holds a whole block lets decoding go on meanwhile.
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
    while True:
        request, error = pickle.load(sys.stdin.buffer), None
        with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as answers:
            try:
                for block in stream_audio(*request):
                    pickle.dump(block, answers, pickle.HIGHEST_PROTOCOL)
            except Exception as raised:
                error = raised
            pickle.dump(error, answers)
