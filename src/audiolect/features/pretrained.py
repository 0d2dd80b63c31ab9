"""Pretrained models: Hugging Face audio encoders, audiolect's detector of sounds, and the Silero speech detector."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import AudiolectError, import_extra, require
from audiolect.core.store import read_model
from audiolect.features.front_end import SAMPLE_RATE
from audiolect.features.snapshots import model_folder, revision_of
from audiolect.runtime.locks import Lock

CHUNK_SAMPLES = 20 * SAMPLE_RATE
STEP_SAMPLES = SAMPLE_RATE // 50
SPEECH_MARGIN = 5
"""Steps of 20 ms on either side of speech that count as speech, so that words keep their soft edges."""
CONSTANTS = {"chunk_samples": CHUNK_SAMPLES, "step_samples": STEP_SAMPLES, "speech_margin": SPEECH_MARGIN}
UNRECORDED = "unrecorded"
"""The revision of the encoder in a model of format 1."""
OWN_DETECTOR, SILERO = "sounds-1", "silero"
"""Models name their speech detector, so a new `sounds.model` needs a new name. Those of format 1 use Silero."""

_loading = Lock()


def fetch_encoder(name: str) -> str:
    """Download an encoder that the user has named, if need be, and return the name that a model should store."""
    if Path(name).is_dir():
        return str(Path(name).resolve())
    _load_encoder(name, name, download=True)
    return name


def revision_to_use(name: str, stated: str | None) -> str:
    """The stated revision of an encoder, or else the present one."""
    if stated not in (None, UNRECORDED):
        return str(stated)
    if stated:
        _warn_of_unrecorded(name, revision_of(name))
    return revision_of(name)


@cache
def _warn_of_unrecorded(name: str, revision: str) -> None:
    logging.getLogger(__name__).warning(
        f"This model is from audiolect 0.2.0, which did not record the weights of {name}. Its answers are right only "
        f"if they are still those of its training (now {revision[:19]}). Train it again to pin them"
    )


def encode(
    blocks: Iterable[Floats], name: str, layer: int | None, revision: str | None = None
) -> Iterator[Floats]:
    """Blocks of (steps, width) hidden states, 50 a second. Nothing is downloaded."""
    with _loading:
        torch, prepare, network = _encoder(name, revision)
    depth = network.config.num_hidden_layers
    layer = layer or depth // 2
    require(1 <= layer <= depth, f"{name} has layers 1 to {depth}, not {layer}")

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def run(samples: Floats) -> Any:
        inputs = prepare(samples, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt")
        hidden = inputs[network.main_input_name].to(network.device)
        if network.config.model_type != "whisper":
            return network(hidden, output_hidden_states=True).hidden_states[layer][0].cpu().numpy()
        # Whisper's own forward pass insists on 30 s, which is mostly padding for a short clip.
        for convolution in (network.conv1, network.conv2):
            hidden = torch.nn.functional.gelu(convolution(hidden))
        hidden = hidden.transpose(1, 2) + network.embed_positions.weight[: hidden.shape[2]]
        for block in network.layers[:layer]:
            hidden = block(hidden, None)
        return hidden[0].cpu().numpy()

    return _by_chunks(blocks, run)


@cache
def sound_detector() -> Any:
    """The `EventDetector` of speech and music that comes with audiolect. `scripts/sounds_model` makes it."""
    with resources.as_file(resources.files(__package__) / "sounds.model") as path:
        return read_model(path)


def silero_speech(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """One block of (steps, 1), 50 a second: 1 where someone speaks, else 0."""
    with _loading:
        detector = _speech_detector()
    heard = np.concatenate(list(_by_chunks(blocks, detector.audio_forward))) > 0.5
    widened = np.convolve(heard, np.ones(2 * SPEECH_MARGIN + 1))[SPEECH_MARGIN:-SPEECH_MARGIN]
    yield (widened[:, None] > 0).astype(np.float32)


def _by_chunks(blocks: Iterable[Floats], run: Callable[[Floats], Floats]) -> Iterator[Floats]:
    """A model's frames of each chunk, at one volume, brought to 50 a second."""
    for chunk in _chunks(blocks):
        padded = np.pad(chunk / (2 * abs(chunk).max() + 1e-9), (0, max(0, SAMPLE_RATE // 2 - len(chunk))))
        frames = run(padded)
        yield frames[np.arange(0, len(chunk), STEP_SAMPLES) * len(frames) // len(padded)]


def _chunks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block], dtype=np.float32)
        while len(held) > CHUNK_SAMPLES + 5 * SAMPLE_RATE:  # So that the last chunk is not a scrap.
            yield held[:CHUNK_SAMPLES]
            held = held[CHUNK_SAMPLES:]
    yield held


@cache
def _encoder(name: str, revision: str | None) -> tuple[Any, Any, Any]:
    return _load_encoder(name, str(model_folder(name, revision)), download=False)


def _load_encoder(name: str, source: str, *, download: bool) -> tuple[Any, Any, Any]:
    torch, transformers = import_extra("torch", "encoders"), import_extra("transformers", "encoders")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Neither a pickle nor the model's own code is ever run.
    options = {"local_files_only": not download, "trust_remote_code": False}
    try:
        prepare = transformers.AutoFeatureExtractor.from_pretrained(source, **options)
        network = transformers.AutoModel.from_pretrained(
            source, use_safetensors=True, dtype=torch.float32, **options
        )
    except (OSError, ValueError) as error:
        raise AudiolectError(
            f"the encoder {name!r} cannot be loaded ({str(error).splitlines()[0]})"
        ) from None
    is_whisper = network.config.model_type == "whisper"
    require(
        getattr(prepare, "sampling_rate", None) == SAMPLE_RATE
        and (is_whisper or hasattr(network.config, "conv_stride")),
        f"{name} does not turn 16 kHz audio into frames, as Whisper, wav2vec 2.0, HuBERT and WavLM do",
    )
    torch.set_num_threads(1)  # Recordings are shared among our own threads.
    return (
        torch,
        prepare,
        (network.encoder if is_whisper else network).to("cuda" if torch.cuda.is_available() else "cpu"),
    )


@cache
def _speech_detector() -> Any:
    import_extra("onnxruntime", "speech-detector")
    return import_extra("silero_vad", "speech-detector").load_silero_vad(sequence=True)
