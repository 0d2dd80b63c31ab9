"""Any model that gives words: a recogniser of ours, or a pretrained one by its name or its folder."""

import copy
import hashlib
import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.files import PathName
from audiolect.features import Clip
from audiolect.features.snapshots import revision_of
from audiolect.io import Cue
from audiolect.models.estimator import Model
from audiolect.pipeline.loading import as_model
from audiolect.speech.compiled import prepare_decoding
from audiolect.speech.language import LanguageFiles
from audiolect.speech.pretrained.base import fetch_model, loading
from audiolect.speech.pretrained.ctc import CtcModel
from audiolect.speech.pretrained.whisper import Whisper
from audiolect.speech.recogniser import SpeechRecogniser
from audiolect.speech.transcripts import as_cues, as_segments

Pretrained = Whisper | CtcModel
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.model)")


def open_speech_model(
    model: PathName | Model, *, language: str | None = None, jobs: int | None = None
) -> SpeechRecogniser | Pretrained:
    """Return the model. One of ours is a copy, so that the caller's keeps its settings."""
    if isinstance(model, str | os.PathLike) and _is_pretrained(model):
        opened: object = _pretrained(os.fspath(model), language, jobs)
    else:
        opened = as_model(model, jobs)
    if not isinstance(opened, SpeechRecogniser | Pretrained):
        raise UsageError("this model does not recognise speech; make one with `speech train`")
    require(language is None or isinstance(opened, Whisper), "only Whisper can be told the language")
    return copy.copy(opened)


@dataclass(frozen=True, eq=False)
class Transcriber:
    """It makes subtitles for one recording at a time, and can be sent to a cluster."""

    model: SpeechRecogniser | Pretrained
    version: str
    """It changes when the weights or the language do."""
    files: tuple[Path, ...]
    """Those that the model was read from."""

    def cues(self, clip: Clip) -> list[Cue]:
        """Return the speech as subtitles, timed from the start of the file."""
        model = self.model
        words = model.transcribe([clip])[0] if isinstance(model, SpeechRecogniser) else model.words(clip)
        return as_cues(as_segments(clip.recording, words))


def open_transcriber(
    model: PathName | Model, *, language: str | None = None, jobs: int | None = None
) -> Transcriber:
    opened = open_speech_model(model, language=language, jobs=jobs)
    if not isinstance(opened, SpeechRecogniser):
        return Transcriber(opened, f"{opened.version} {language or ''}".strip(), model_files(opened))
    prepare_decoding(opened, LanguageFiles(), model)
    with tempfile.TemporaryDirectory() as folder:
        if not isinstance(path := model, str | os.PathLike):
            opened.save(path := Path(folder, "model"))
        with Path(path).open("rb") as file:
            version = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return Transcriber(opened, version, (Path(model),) if isinstance(model, str | os.PathLike) else ())


def model_files(model: SpeechRecogniser | Pretrained) -> tuple[Path, ...]:
    """Return a pretrained model's files, which no output may replace."""
    return () if isinstance(model, SpeechRecogniser) else tuple(model.folder.iterdir())


def _is_pretrained(model: PathName) -> bool:
    """A mistyped path must not go to the network, so a name is `owner/model` where no such folder as `owner` is."""
    if isinstance(model, str) and _HUB_NAME.fullmatch(model) and not Path(model).parent.exists():
        return True
    return os.path.isdir(model)  # noqa: PTH112 - Path.is_dir raises on a name that is too long


def _pretrained(name: str, language: str | None, jobs: int | None) -> Pretrained:
    folder = fetch_model(name)
    version = revision_of(name)
    with loading(folder):
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") == "whisper" or "lang_ids" in config:
            return Whisper(folder, version, language, jobs)
        if "conv_stride" in config:
            return CtcModel(folder, version, jobs)
    raise FileError(name, "is neither Whisper nor a CTC model of the wav2vec 2.0 family")
