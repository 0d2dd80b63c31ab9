"""Random tunes on General MIDI instruments, so that the model hears far more timbres than its tracks have."""

import struct
import subprocess

import numpy as np
from scipy.io import wavfile

SOUND_FONT = "/usr/share/sounds/sf3/FluidR3Mono_GM.sf3"
"""Of Debian's fluidr3mono-gm-soundfont, which its fluidsynth plays."""
SCALES = [0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10]
LIKE_A_VOICE = [*range(40, 44), *range(52, 55), *range(56, 88), 22, 29, 30, 110]
TICKS_A_SECOND = 200
PIECE_SECONDS = 20
DRUMS = 9


def piece(rng):
    """(seconds, MIDI message) for a tune, and perhaps chords, a bass and drums."""
    scale, key, beat = SCALES[rng.integers(len(SCALES))], rng.integers(12), rng.uniform(0.28, 1.0)
    roots = rng.integers(len(scale), size=4)
    programs = (
        rng.choice(LIKE_A_VOICE) if rng.random() < 0.6 else rng.integers(112),
        rng.integers(104),
        rng.integers(32, 44),
    )
    messages = [(0, [0xC0 + channel, program]) for channel, program in enumerate(programs)]
    messages.append((0, [0xB0, 1, rng.integers(60)]))  # Vibrato.

    def play(channel, time, length, note):
        if time + length < PIECE_SECONDS:
            messages.extend(
                [
                    (time, [0x90 + channel, note, rng.integers(60, 115)]),
                    (time + length, [0x80 + channel, note, 0]),
                ]
            )

    def pitch(octave, degree):
        return 12 * (octave + degree // len(scale)) + key + scale[degree % len(scale)]

    time, degree, octave, held = 0.0, 0, rng.integers(4, 7), rng.uniform(0.5, 0.99)
    while time < PIECE_SECONDS:
        length, degree = (
            beat * rng.choice([0.25, 0.5, 0.5, 1, 1, 2, 3]),
            int(np.clip(degree + rng.integers(-2, 3), -4, 8)),
        )
        play(0, time, length * held, pitch(octave, degree))
        time += length
    has_chords, has_bass, has_drums = rng.random(3) < [0.7, 0.6, 0.45]
    rhythm, kit = (
        rng.random((3, 8)) < [[0.35], [0.25], [0.7]],
        [36, rng.choice([38, 39, 45, 63]), rng.choice([42, 51, 54, 70])],
    )
    for step, time in enumerate(np.arange(0, PIECE_SECONDS, beat / 2)):
        root = roots[step // 8 % 4]
        for degree in (root, root + 2, root + 4) if has_chords and not step % 8 else ():
            play(1, time, 3.9 * beat, pitch(4, degree))
        if has_bass and (rhythm[0, step % 8] or not step % 8):
            play(2, time, 0.45 * beat, pitch(rng.integers(2, 4), root))
        for drum in np.flatnonzero(rhythm[:, step % 8] & has_drums):
            play(DRUMS, time, 0.05, kit[drum])
    return messages


def midi_file(messages):
    track, before = bytearray(), 0
    for seconds, message in sorted(messages, key=lambda each: each[0]):
        wait, before = round(seconds * TICKS_A_SECOND) - before, round(seconds * TICKS_A_SECOND)
        track += bytes([0x80 | wait >> 7, wait & 0x7F, *map(int, message)])
    track += b"\0\xff\x2f\0"
    return (
        b"MThd"
        + struct.pack(">IHHH", 6, 0, 1, TICKS_A_SECOND // 2)
        + b"MTrk"
        + struct.pack(">I", len(track))
        + track
    )


def composed(folder, count, rng):
    """Files of five pieces each, which are cut from one long performance."""
    folder.mkdir(parents=True, exist_ok=True)
    messages = [
        (number * PIECE_SECONDS + time, message)
        for number in range(5 * count)
        for time, message in piece(rng)
    ]
    (folder / "all.mid").write_bytes(midi_file(messages))
    subprocess.run(
        ["fluidsynth", "-niq", "-r", "16000", "-F", folder / "all.wav", SOUND_FONT, folder / "all.mid"],
        check=True,
    )
    rate, samples = wavfile.read(folder / "all.wav")
    paths = [folder / f"{number}.wav" for number in range(count)]
    for number, path in enumerate(paths):
        wavfile.write(path, rate, samples[5 * PIECE_SECONDS * rate * number :][: 5 * PIECE_SECONDS * rate])
    return paths
