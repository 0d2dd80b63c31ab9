"""The openly licensed audio that the model of speech and music learns from, and other audio to measure it on."""

import csv
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from composition import composed

import audiolect
from audiolect.io import stream_audio

RATE = 16_000
AUDIO = {".ogg", ".wav", ".flac", ".g722", ".mp3"}


class Debian(NamedTuple):
    """The audio files of a package whose paths hold `pattern`, and none of `without`."""

    package: str
    pattern: str
    without: tuple[str, ...] = ()


NOT_SPOKEN = "beep", "2tone", "silence", "monkeys", "confbridge-join", "confbridge-leave"
UNDER_GPL = (
    "creak",
    "cricket",
    "fire1",
    "fire2",
    "firesoft",
    "hum",
    "lights",
    "machine1",
    "sparks",
    "steam",
    "water.",
)
"""UFO: Alien Invasion's ambiences that have no Creative Commons licence. They serve for measuring."""
NOT_NOISE = (
    "city_abnd",
    "disco",
    "droning",
    "jingle",
    "radio",
    "tv_news",
    "ufo_night",
    "sand-city",
    "aliencom",
    "alienatmo",
)
NAEV_BY_CC = (
    "ambient", "ambiphonic", "automat", "battlesomething", "collective", "combat", "dvaered", "empire", "eureka",
    "flf_battle", "intrigue", "intro", "nebu_battle", "sirius", "tension", "terminal", "upbeat", "zalek",
)  # fmt: skip
TRAINING = {
    "speech": [
        Debian(f"asterisk-core-sounds-{code}-g722", "sounds", NOT_SPOKEN)
        for code in ("en", "es", "fr", "it", "ru")
    ],
    "music": [
        Debian("asterisk-moh-opsound-g722", "moh"),
        Debian("flare-game", "/music/"),
        Debian("freeorion-data", "artificial_intelligence"),
        Debian("fretsonfire-songs-muldjord", "songs"),
        Debian("fretsonfire-songs-sectoid", "songs"),
        Debian("lomiri-sounds", "ringtones", ("Alarm", "Wind chime")),
        Debian("marsshooter-data", "audio/music"),
        *(Debian("naev-data", f"music/{name}") for name in NAEV_BY_CC),
        Debian("openclonk-data", "Music.ocg"),
        Debian("sonic-pi-samples", "/loop_", ("3d_printer", "drone", "industrial", "weirdo", "mehackit")),
    ],
    "noise": [
        Debian("flare-game", "soundfx/environment"),
        Debian("flare-game", "soundfx/", ("environment", "npcs", "male", "level", "powers", "enemies")),
        Debian("marsshooter-data", "audio/toon"),
        Debian("sonic-pi-samples", "/vinyl_"),
        Debian("ufoai-sound", "sound/weapons"),
        *[Debian("ufoai-sound", "ambience/", (*(f"/{name}" for name in UNDER_GPL), *NOT_NOISE))] * 4,
    ],
}
UNHEARD = {
    "speech": [Debian("fillets-ng-data-nl", "/nl/")],
    "music": [
        Debian("asc-music", "music"),
        Debian("colobot-common-sounds", "/music/"),
        Debian("planetblupi-music-ogg", "music"),
        Debian("starfighter-data", "/music/"),
        Debian("supertux-data", "/music/"),
    ],
    "noise": [Debian("ufoai-sound", f"ambience/{name}") for name in UNDER_GPL],
}
TRAINING_NOISES = {"dog_bark", "rooster", "baby_cry", "person_sneeze", "clock_tick", "chainsaw"}
"""Of ESC-10. Its rain, waves, fire and helicopters are left for measuring."""


def unpacked(source: Debian, folder: Path) -> list[Path]:
    home = folder / source.package
    if not home.exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", source.package], cwd=folder, check=True)
        [package] = folder.glob(f"{source.package}_*.deb")
        subprocess.run(["dpkg", "-x", package, home], check=True)
        package.unlink()
    for packed in list(home.rglob("*.pk3")):
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(packed.parent)
        packed.unlink()
    names = {path: path.relative_to(home).as_posix() for path in sorted(home.rglob("*"))}
    return [
        path
        for path, name in names.items()
        if path.suffix in AUDIO
        and not path.is_symlink()
        and source.pattern in name
        and not any(part in name for part in source.without)
    ]


def listed(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8") as file:
        return [row | {"path": table.parent / row["path"]} for row in csv.DictReader(file)]


def training_files(data: Path, folder: Path) -> dict[str, list[list[Path]]]:
    """For each kind of sound, groups of files. Each group is drawn from equally often."""
    files = {kind: [unpacked(each, folder) for each in sources] for kind, sources in TRAINING.items()}
    for table, times in (("speechocean/train.csv", 3), ("an4/train.csv", 2), ("phones-ru/recordings.csv", 1)):
        files["speech"] += [[row["path"] for row in listed(data / table)]] * times
    files["noise"] += [
        [row["path"] for row in listed(data / "esc10/clips.csv") if row["label"] in TRAINING_NOISES]
    ] * 3
    tracks = [path for group in files["music"] for path in group]
    files["music"] = [tracks, tracks, composed(folder / "composed", 40, np.random.default_rng(0))]
    return files


def unheard_files(data: Path, folder: Path) -> dict[str, list[list[Path]]]:
    """Other languages, speakers, music packages and noises."""
    files = {kind: [unpacked(each, folder) for each in sources] for kind, sources in UNHEARD.items()}
    files["noise"] = [[path for group in files["noise"] for path in group]]
    files["speech"].append([row["path"] for row in listed(data / "shows/episodes.csv")])
    return files


def read(path: Path, longest: float) -> np.ndarray:
    """At most the first `longest` seconds, or nothing if the file is malformed."""
    with suppress(audiolect.FileError):
        return np.concatenate(list(stream_audio(audiolect.Recording(path, end=longest), RATE)))
    return np.zeros(0, np.float32)
