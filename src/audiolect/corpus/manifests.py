"""Reads Kaldi data folders and Lhotse manifests. No command in them is ever run."""

import re
from pathlib import Path
from typing import Any

from audiolect.corpus.recording import column_key
from audiolect.corpus.sheets import Row, cell_text, object_cells, read_objects, read_table_text
from audiolect.corpus.tables import Entry, table_entries
from audiolect.corpus.text import numbered_lines
from audiolect.errors import FileError

_Objects = list[tuple[int, dict[str, Any]]]


def _recipe_folders(manifest: Path) -> list[Path]:
    """These toolkits' paths start where the recipe ran, which is usually a few folders up."""
    return [manifest.parent, *manifest.absolute().parents[1:4], Path()]


def _keyed_lines(path: Path) -> dict[str, tuple[int, str]]:
    lines: dict[str, tuple[int, str]] = {}
    for number, line in numbered_lines(read_table_text(path)):
        key, *rest = line.split(maxsplit=1)
        if key in lines:
            raise FileError(path, f"lines {lines[key][0]} and {number} both describe {key!r}")
        lines[key] = number, "".join(rest)
    return lines


def read_kaldi(folder: Path) -> tuple[list[Entry], list[Path]]:
    """The utterances of a data folder, and the files that describe them."""
    listing = scp = folder / "wav.scp"
    audio = _keyed_lines(scp)
    for number, source in audio.values():
        if source.endswith("|") or re.search(r"\.ark:\d+$", source):
            kind = "a command, and commands are never run" if source.endswith("|") else "inside an archive"
            raise FileError(scp, f"line {number} is {kind}; give the audio file's own path, in any format")
    rows: list[Row] = [(number, {"id": key, "path": source}) for key, (number, source) in audio.items()]
    if (folder / "segments").is_file():
        listing, rows = folder / "segments", []
        for key, (number, rest) in _keyed_lines(listing).items():
            if len(fields := rest.split()) not in (3, 4):
                raise FileError(listing, f"line {number} is not 'utterance recording start end'")
            if fields[0] not in audio:
                raise FileError(listing, f"line {number} names {fields[0]!r}, which is not in wav.scp")
            end = "" if re.fullmatch(r"-1(\.0*)?", fields[2]) else fields[2]
            rows.append((number, {"id": key, "path": audio[fields[0]][1], "start": fields[1], "end": end}))
    maps = [*folder.glob("text"), *sorted(folder.glob("utt2*")), *sorted(folder.glob("spk2*"))]
    maps = [path for path in maps if path.is_file() and not path.suffix and path.name != "spk2utt"]
    for path in maps:
        column = "speaker" if path.name == "utt2spk" else column_key(path.name.split("2", 1)[-1])
        key_column = "speaker" if path.name.startswith("spk2") else "id"
        values = _keyed_lines(path)
        for _, cells in rows:
            cells.setdefault(column, values.get(cells.get(key_column, ""), (0, ""))[1])
    return table_entries(listing, rows, _recipe_folders(scp)), [scp, listing, *maps]


def lhotse_manifests(folder: Path) -> list[Path]:
    """The manifests that describe a folder's corpus: its cuts, or else its recordings."""
    found = sorted(path for path in folder.glob("*.json*") if not path.name.startswith("."))
    return [path for path in found if "cuts" in path.name] or [p for p in found if "recordings" in p.name]


def is_lhotse(objects: _Objects) -> bool:
    first = objects[0][1] if objects else {}
    keys = first.keys()
    return "id" in keys and (
        keys >= {"sources", "sampling_rate"}
        or keys >= {"recording_id", "start", "duration", "channel"}
        or str(first.get("type")).endswith("Cut")
        or "supervisions" in keys
    )


def read_lhotse(path: Path, objects: _Objects) -> tuple[list[Entry], list[Path]]:
    """One recording a cut or supervision, and the manifests read. A pair is found from either name."""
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
    return table_entries(path, rows, _recipe_folders(path)), files


class _UnreadableError(Exception):
    """A valid manifest entry that is not a stretch of a local file."""


def _partner(path: Path, own: str, other: str) -> Path | None:
    partner = path.with_name(other.join(path.name.rsplit(own, 1)))
    return partner if partner != path and partner.is_file() else None


def _by_id(objects: _Objects) -> dict[str, dict[str, Any]]:
    return {str(item.get("id")): item for _, item in objects}


def _lhotse_cells(item: dict[str, Any], sources: dict[str, dict[str, Any]]) -> dict[str, str]:
    if "sources" in item:
        return {"id": cell_text(item["id"]), "path": _audio_path(item, None)}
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
        for key, cell in object_cells(known | (supervision.get("custom") or {})).items():
            if cell and (key == "text" or cell not in values.get(key, [])):
                values.setdefault(key, []).append(cell)
    cells = {key: " ".join(parts) for key, parts in values.items()} | object_cells(item.get("custom") or {})
    start = float(item["start"])
    return cells | {
        "id": cell_text(item["id"]),
        "path": _audio_path(recording, item.get("channel")),
        "start": str(start),
        "end": str(round(start + float(item["duration"]), 8)),
    }


def _audio_path(recording: dict[str, Any], channel: Any) -> str:
    if any(transform["name"] != "Resample" for transform in recording.get("transforms") or []):
        raise _UnreadableError("is an augmented recording; give the manifest from before augmentation")
    sources = recording["sources"]
    source = next((source for source in sources if channel in source["channels"]), sources[0])
    if source["type"] != "file":
        raise _UnreadableError(f"has a source of type {source['type']!r}; only local files are read")
    return cell_text(source["source"])
