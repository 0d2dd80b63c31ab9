"""Reads the objects of a JSON or JSON Lines file."""

import json
from pathlib import Path
from typing import Any

from audiolect.core.errors import FileError
from audiolect.io.recording import column_key
from audiolect.io.tables.sheets import cell_text, limited, read_table_text
from audiolect.io.text.decoding import numbered_lines

JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
Objects = list[tuple[int, dict[str, Any]]]


def read_objects(path: Path) -> Objects:
    return parse_objects(path, read_table_text(path, None))


def parse_objects(path: Path, text: str) -> Objects:
    """The numbered objects of a JSON Lines file, or of a JSON list."""
    if text.lstrip().startswith("["):
        values = list(enumerate(limited(_parse_json(path, text, 1), path), 1))
    else:
        values = [(number, _parse_json(path, line, number)) for number, line in numbered_lines(text)]
    for number, value in values:
        if not isinstance(value, dict):
            raise FileError(path, f"row {number} is not a JSON object")
    return values


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise FileError(path, f"line {line} is not valid JSON ({getattr(error, 'msg', error)})") from None


def object_cells(values: dict[str, Any]) -> dict[str, str]:
    return {column_key(key): cell_text(value) for key, value in values.items()}
