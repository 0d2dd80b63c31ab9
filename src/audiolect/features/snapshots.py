"""Finding the files of a pretrained model, and telling one set of its weights from another."""

import hashlib
import re
from functools import cache
from pathlib import Path

from audiolect.core.errors import AudiolectError, import_extra

_DIGEST = "sha256:"
_DECISIVE = ("*.safetensors", "model.bin", "config.json", "preprocessor_config.json")


def model_folder(name: str, revision: str | None = None) -> Path:
    """The local folder of a model, given as a folder or by its name on Hugging Face. Nothing is downloaded.

    With a `revision` from `revision_of`, it holds those very weights, or there is an error.
    """
    if revision and revision.startswith(_DIGEST):
        if not Path(name).is_dir():
            raise AudiolectError(f"the model needs the encoder in {name}, but that folder is missing")
        if _digest(Path(name)) != revision:
            raise AudiolectError(
                f"the weights in {name} are not those that the model was trained with. Put them back, or train again"
            )
    if Path(name).is_dir() and not _is_commit(revision):
        return Path(name)
    hub = import_extra("huggingface_hub", "encoders")
    try:
        return Path(hub.hf_hub_download(name, "config.json", revision=revision, local_files_only=True)).parent
    except (OSError, ValueError):
        command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
        raise AudiolectError(
            f"{name!r} is not on this computer. If it is on Hugging Face, `{command}` fetches it"
        ) from None


def revision_of(name: str) -> str:
    """The commit of a model from Hugging Face, or the digest of one in a folder."""
    return _digest(Path(name)) if Path(name).is_dir() else model_folder(name).name


def _is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def _digest(folder: Path) -> str:
    files = sorted(path for pattern in _DECISIVE for path in folder.glob(pattern) if path.is_file())
    return _digest_of(tuple((path, path.stat().st_size, path.stat().st_ctime_ns) for path in files))


@cache
def _digest_of(versions: tuple[tuple[Path, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, _, _ in versions:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return _DIGEST + whole.hexdigest()
