"""The smallest inputs that readers need."""

import wave

from audiolect import read_corpus


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def silence(path, seconds=10):
    with wave.open(str(save(path, b"")), "wb") as file:
        file.setparams((1, 2, 2_000, 0, "NONE", ""))
        file.writeframes(bytes(4_000 * seconds))
    return path


def stretches(*sources, **options):
    recordings = read_corpus(*sources, **options).recordings
    return [(each.path.name, each.start, each.end, each.columns.get("label", "")) for each in recordings]
