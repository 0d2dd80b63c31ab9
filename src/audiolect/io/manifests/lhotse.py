"""Reads Lhotse manifests. No command in them is ever run."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from audiolect.core.errors import FileError
from audiolect.io.corpus import Corpus
from audiolect.io.recording import CHANNEL_COLUMN
from audiolect.io.tables.documents import Document
from audiolect.io.tables.objects import JSON_ENDINGS, Objects, object_cells, read_objects
from audiolect.io.tables.recordings import recipe_folders, table_corpus
from audiolect.io.tables.sheets import cell_text
from audiolect.io.text.decoding import ending

_SLACK_SECONDS = 0.02
_ALIGNED = ("symbol", "start", "duration")


def lhotse_manifests(folder: Path) -> list[Path]:
    """The manifests that describe a folder's corpus: its cuts, or else its recordings."""
    found = sorted(path for path in folder.glob("*.json*") if not path.name.startswith("."))
    return [path for path in found if "cuts" in path.name] or [p for p in found if "recordings" in p.name]


def is_lhotse(objects: Objects) -> bool:
    first = objects[0][1] if objects else {}
    keys = first.keys()
    return "id" in keys and (
        keys >= {"sources", "sampling_rate"}
        or keys >= {"recording_id", "start", "duration", "channel"}
        or str(first.get("type")).endswith("Cut")
        or "supervisions" in keys
    )


def read_lhotse(document: Document) -> Corpus:
    """One recording a cut or supervision. A pair of manifests is found from either name."""
    path, objects = document.path, document.objects
    files, sources = [path], {}
    if "sources" in objects[0][1] and (partner := _partner(path, "recordings", "supervisions")):
        files.append(partner)
        sources, path, objects = _by_id(objects), partner, read_objects(partner)
    elif "recording_id" in objects[0][1]:
        if (partner := _partner(path, "supervisions", "recordings")) is None:
            raise FileError(path, "needs its manifest of recordings beside it, named with 'recordings'")
        files.append(partner)
        sources = _by_id(read_objects(partner))
    rows = []
    for number, item in objects:
        try:
            rows.append((number, _lhotse_cells(item, sources)))
        except _UnreadableError as error:
            raise FileError(path, f"row {number} {error}") from None
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise FileError(path, f"row {number} has a missing or wrong field ({error})") from None
    corpus = table_corpus(
        Document(path, document.options), rows, path_column="path", folders=recipe_folders(path)
    )
    return replace(corpus, files=tuple(files))


def annotatable_entries(files: Iterable[Path]) -> list[dict[str, Any]]:
    """The cuts and supervisions among a corpus's files: the entries that may have custom fields."""
    manifests = filter(is_lhotse, (read_objects(path) for path in files if ending(path) in JSON_ENDINGS))
    return [entry for objects in manifests for _, entry in objects if "sources" not in entry]


class _UnreadableError(Exception):
    """A valid manifest entry that is not a stretch of a local file."""


def _partner(path: Path, own: str, other: str) -> Path | None:
    partner = path.with_name(other.join(path.name.rsplit(own, 1)))
    return partner if partner != path and partner.is_file() else None


def _by_id(objects: Objects) -> dict[str, dict[str, Any]]:
    return {str(item.get("id")): item for _, item in objects}


def _lhotse_cells(item: dict[str, Any], sources: dict[str, dict[str, Any]]) -> dict[str, str]:
    if "sources" in item:
        return {"id": cell_text(item["id"]), **_audio_cells(item, None)}
    if "recording_id" in item:
        if (recording := sources.get(str(item["recording_id"]))) is None:
            raise _UnreadableError(f"names {item['recording_id']!r}, which is not among the recordings")
        supervisions = [item]
    elif "recording" in item:
        recording, supervisions = item["recording"], item.get("supervisions") or []
    else:
        raise _UnreadableError("is a cut without a recording of its own (mixed, padded or features only)")
    values: dict[str, list[str]] = {}
    for supervision in sorted(supervisions, key=lambda supervision: supervision["start"]):
        known = {key: supervision.get(key) for key in ("text", "speaker", "language", "gender")}
        if supervision is not item and not _lies_within(supervision, float(item["duration"])):
            known["text"] = _words_within(supervision, item)
        for key, cell in object_cells(known | (supervision.get("custom") or {})).items():
            if cell and (key == "text" or cell not in values.get(key, [])):
                values.setdefault(key, []).append(cell)
    cells = {key: " ".join(parts) for key, parts in values.items()} | object_cells(item.get("custom") or {})
    start, duration = float(item["start"]), float(item["duration"])
    if math.isnan(start + duration):  # In a table, that is an empty cell.
        raise _UnreadableError("has a start or a duration that is not a number")
    return cells | {
        "id": cell_text(item["id"]),
        **_audio_cells(recording, item.get("channel")),
        "start": str(start),
        "end": str(round(start + duration, 8)),
    }


def _lies_within(supervision: dict[str, Any], duration: float) -> bool:
    start = float(supervision["start"])
    return start > -_SLACK_SECONDS and start + float(supervision["duration"]) < duration + _SLACK_SECONDS


def _words_within(supervision: dict[str, Any], cut: dict[str, Any]) -> str:
    """The words whose middles lie in a window that cuts their supervision.

    They are placed by their alignment, which counts from the start of the recording, or else spread evenly.
    """
    if aligned := (supervision.get("alignment") or {}).get("word"):
        items = [each if isinstance(each, list) else [each[key] for key in _ALIGNED] for each in aligned]
        middles = [(word, start + duration / 2 - cut["start"]) for word, start, duration, *_ in items]
    else:
        words = str(supervision.get("text") or "").split()
        step = supervision["duration"] / max(len(words), 1)
        middles = [(word, supervision["start"] + step * (place + 0.5)) for place, word in enumerate(words)]
    return " ".join(word for word, middle in middles if word and 0 <= middle < cut["duration"])


def _audio_cells(recording: dict[str, Any], channel: int | list[int] | None) -> dict[str, str]:
    """The file that holds the channels, and the place in it of one that is to be read alone."""
    if any(transform["name"] != "Resample" for transform in recording.get("transforms") or []):
        raise _UnreadableError("is an augmented recording; give the manifest from before augmentation")
    sources = recording["sources"]
    if channel is None:
        channel = [each for source in sources for each in source["channels"]]
    wanted = set(channel) if isinstance(channel, list) else {channel}
    source = next((source for source in sources if wanted <= set(source["channels"])), None)
    if source is None or 1 < len(wanted) < len(source["channels"]):
        raise _UnreadableError(
            f"has the channels {sorted(wanted)}, which are not one channel of its recording or all those of "
            "one file; list cuts or supervisions of single channels"
        )
    if source["type"] != "file":
        raise _UnreadableError(f"has a source of type {source['type']!r}; only local files are read")
    cells = {"path": cell_text(source["source"])}
    if len(wanted) < len(source["channels"]):
        cells[CHANNEL_COLUMN] = str(source["channels"].index(wanted.pop()) + 1)
    return cells
