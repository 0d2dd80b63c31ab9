"""What pretrained transcribers share: their files, and the samples that they hear."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import AudiolectError, FileError, import_extra
from audiolect.core.timeline import FRAMES_PER_SECOND
from audiolect.features import Clip

EXTRA = "transcribers"
SAMPLE_RATE = 16_000
FRAME_SAMPLES = SAMPLE_RATE // FRAMES_PER_SECOND
STEP_FRAMES = 2
"""These networks take a step every 20 ms."""
CONVERTED_WEIGHTS = "model.bin"
"""CTranslate2's own format, which is not a pickle."""
_WANTED = ["*.json", "model*.safetensors", "merges.txt", "vocabulary.txt", CONVERTED_WEIGHTS]


def fetch_model(name: str) -> Path:
    """Return a model's folder. A name on Hugging Face is downloaded the first time, and never updated."""
    folder = Path(name).resolve()
    if not folder.is_dir():
        hub = import_extra("huggingface_hub", EXTRA)
        # The encoder of the same name may have been fetched, without the tokeniser.
        known = hub.try_to_load_from_cache(name, "config.json")
        folder = Path(known).parent if isinstance(known, str) else Path()
        if not (known and _weights(folder) and any(folder.glob("tokenizer*.json"))):
            try:
                folder = Path(hub.snapshot_download(name, allow_patterns=_WANTED))
            except Exception as error:  # The hub's errors, and those of its HTTP client, share no class.
                cause = f"is not a file or a folder, and cannot be downloaded ({_first_line(error)})"
                raise FileError(name, cause) from None
    if not (folder / "config.json").is_file():
        raise FileError(name, "is not a pretrained model: it has no config.json")
    if not _weights(folder):
        raise FileError(
            name, "has no weights in safetensors format. Pickled ones can run code, and are not loaded"
        )
    return folder


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Turn the faults of a model's files into a message."""
    try:
        yield
    except AudiolectError:
        raise
    except Exception as error:  # The libraries let through whatever a damaged file raises.
        raise AudiolectError(f"the model in {folder} cannot be loaded ({_first_line(error)})") from None


def quiet_transformers() -> Any:
    import_extra("torch", EXTRA)
    transformers = import_extra("transformers", EXTRA)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def samples_of(clip: Clip, spans: Iterable[slice]) -> Iterator[Floats]:
    """Yield the samples of each span of frames. The spans are in order, so the file is read once."""
    blocks, held, first = iter(clip.samples(SAMPLE_RATE)), np.empty(0, np.float32), 0
    for span in spans:
        start, stop = span.start * FRAME_SAMPLES, span.stop * FRAME_SAMPLES
        while first + len(held) < stop and (block := next(blocks, None)) is not None:
            passed = min(start - first, len(held))
            held, first = np.concatenate([held[passed:], block], dtype=np.float32), first + passed
        samples = held[start - first : stop - first]
        yield np.pad(samples, (0, stop - start - len(samples)))


def _weights(folder: Path) -> Sequence[Path]:
    return sorted(folder.glob("*.safetensors")) or list(folder.glob(CONVERTED_WEIGHTS))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
