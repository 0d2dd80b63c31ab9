import csv
import socket
import wave
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from audiolect.core.errors import FileError
from audiolect.io import (
    Recording,
    decodes_otherwise,
    own_rate,
    read_corpus,
    recording_text,
    stated_seconds,
    stream_audio,
    write_audio,
)
from audiolect.io.audio import media

RATE = 16_000


def sweep(seconds, rate=RATE, low=200):
    """A rising tone, so that every instant differs from the others."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2 * np.pi * (low * time + 20 * time**2))).astype(np.float32)


def encode(container, stream, channels, start=0.0, skip=(0, 0)):
    layout = stream.layout.name
    packed = np.ascontiguousarray(np.array(channels, np.float32).T).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
    frame.sample_rate, frame.time_base = stream.rate, Fraction(1, stream.rate)
    frame.pts = round(start * stream.rate)
    for packet in [*stream.encode(frame), *stream.encode(None)]:
        if packet.pts is None or not skip[0] <= packet.pts * packet.time_base < skip[1]:
            container.mux(packet)


def write(path, channels, codec="flac", rate=RATE, **timing):
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(channels)]
    with av.open(f"file:{path}", "w") as container:
        encode(container, container.add_stream(codec, rate, layout=layout), channels, **timing)
    return path


def read(path, **stretch):
    return np.concatenate(list(stream_audio(Recording(path, **stretch), RATE)))


def error_level(actual, expected):
    inner = slice(200, min(len(actual), len(expected)) - 200)
    return np.std(actual[inner] - expected[inner]) / np.std(expected)


def test_one_side_of_a_call_is_read_alone(tmp_path):
    sides = sweep(2), sweep(2, low=900)
    call, alone = write(tmp_path / "call.wav", sides, "pcm_s16le"), write(tmp_path / "b.flac", sides[1:])
    for channel, side in enumerate(sides, 1):
        assert error_level(read(call, channel=channel, start=1.5), side[24_000:]) < 0.001
    assert error_level(read(alone, channel=2), sides[1]) < 0.001
    with pytest.raises(FileError, match="no channel 3; it has 2"):
        read(call, channel=3)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_s16le", 16_000, 1),
        ("a.wav", "pcm_u8", 8_000, 2),
        ("a.wav", "pcm_s24le", 96_000, 6),
        ("a.wav", "pcm_f64le", 22_050, 2),
        ("a.wv", "wavpack", 16_000, 8),
        ("a.flac", "flac", 44_100, 2),
        ("a.mp3", "libmp3lame", 44_100, 2),
        ("a.m4a", "aac", 48_000, 1),
        ("a.opus", "libopus", 48_000, 1),
    ],
)
def test_every_format_gives_the_same_samples_whole_or_cut(tmp_path, name, codec, rate, channels):
    path = write(tmp_path / name, [sweep(4, rate)] * channels, codec, rate)
    whole, cut = read(path), read(path, start=2.345, end=3.5)
    assert whole.dtype == np.float32
    assert len(whole) / RATE == pytest.approx(4, abs=0.03)
    assert error_level(whole, sweep(4)) < 0.1
    assert len(cut) == 56_000 - 37_520
    assert error_level(cut, whole[37_520:]) < 0.02


CUT_FORMATS = """
wav:pcm_s16le:16000 wav:pcm_mulaw:8000 wav:adpcm_ima_wav:44100 wav:adpcm_ms:22050 wav:adpcm_yamaha:22050
wav:libmp3lame:44100 w64:adpcm_ms:44100 aiff:adpcm_ima_qt:44100 caf:alac:44100 avi:libmp3lame:44100 ogg:flac:44100
mov:pcm_s16le:48000 mka:flac:44100 webm:libopus:48000 flv:libmp3lame:44100 ts:mp2:48000 mpg:mp2:44100 vob:ac3:48000
ac3:ac3:44100 aac:aac:44100 m4a:aac:44100 mp3:libmp3lame:22050 wv:wavpack:44100
"""


@pytest.fixture(scope="module", params=CUT_FORMATS.split())
def file_and_whole(request, tmp_path_factory):
    ending, codec, rate = request.param.split(":")
    path = write(tmp_path_factory.mktemp("cuts") / f"a.{ending}", [sweep(8, int(rate))], codec, int(rate))
    if ending in ("wav", "w64") and codec.startswith("adpcm"):  # Writers often state a wrong byte rate.
        content = bytearray(path.read_bytes())
        place = content.index(b"fmt ") + (16 if ending == "wav" else 32)
        content[place : place + 4] = (5_000 if codec == "adpcm_ms" else 64_000).to_bytes(4, "little")
        path.write_bytes(content)
    return path, read(path)


@settings(max_examples=5)
@given(first=st.integers(0, 7 * RATE), count=st.integers(1_000, RATE // 2))
@example(first=100_001, count=4_000)
@example(first=123_456, count=2_000)
def test_a_cut_is_that_part_of_the_whole(file_and_whole, first, count):
    path, whole = file_and_whole
    cut = read(path, start=first / RATE, end=(first + count) / RATE)
    assert len(cut) == count
    assert np.std(cut - whole[first : first + count]) < 0.007


def test_plain_wav_gives_the_decoders_samples(tmp_path):
    path = write(tmp_path / "a.wav", [sweep(20.5)], "pcm_s16le")
    (unnamed := tmp_path / "a.bin").write_bytes(path.read_bytes())
    for stretch in ({}, {"start": 3.3, "end": 99}):
        np.testing.assert_array_equal(read(path, **stretch), read(unnamed, **stretch))
    with pytest.raises(FileError, match="past the end"):
        read(path, start=21)


@pytest.mark.parametrize("stated", [0, 32_000])
@pytest.mark.parametrize("rate", [RATE, 22_050])
def test_a_wav_file_gives_more_than_its_header_states_but_not_its_tags(tmp_path, rate, stated):
    path = write(tmp_path / "a.wav", [sweep(4, rate)], "pcm_s16le", rate)
    content, whole = path.read_bytes(), read(path)
    for trailer in (b"iXML" + (9_000).to_bytes(4, "little") + bytes(9_000), b"ID3" + bytes(9_000)):
        path.write_bytes(content + trailer)
        assert len(read(path)) == len(whole)
        assert not decodes_otherwise(Recording(path))
    place = content.index(b"data") + 4
    path.write_bytes(content[:place] + stated.to_bytes(4, "little") + content[place + 4 :])
    np.testing.assert_array_equal(read(path), whole)
    assert error_level(read(path, start=3), whole[3 * RATE :]) < 0.001
    assert stated_seconds(Recording(path)) == 4
    assert decodes_otherwise(Recording(path))


def test_a_chained_ogg_file_is_read_whole_or_cut(tmp_path):
    links = [
        write(tmp_path / "a.ogg", [sweep(2, rate, low)] * channels, codec, rate).read_bytes()
        for codec, rate, channels, low in [("libopus", 48_000, 1, 200), ("flac", 22_050, 2, 900)]
    ]
    (path := tmp_path / "a.ogg").write_bytes(links[0] + links[1] + links[1])
    whole = read(path)
    assert (
        len(whole) / RATE
        == pytest.approx(stated_seconds(Recording(path)), abs=1e-3)
        == pytest.approx(6, abs=0.01)
    )
    assert error_level(whole[-2 * RATE :], sweep(2, low=900)) < 0.01
    assert error_level(read(path, start=1.5, end=5), whole[24_000:]) < 0.02
    with pytest.raises(FileError, match="past the end"):
        read(path, start=7)


@pytest.mark.parametrize("mark", [{"language": "qad"}, {"title": "Audio Description"}, {}])
def test_the_programme_is_read_and_not_its_description(tmp_path, mark):
    with av.open(path := tmp_path / "a.mka", "w") as container:
        description, programme = (container.add_stream("flac", RATE, layout="mono") for _ in range(2))
        description.metadata.update(mark)
        description.disposition = (
            av.stream.Disposition.default if mark else av.stream.Disposition.visual_impaired
        ).value
        encode(container, description, [sweep(1, low=900)])
        encode(container, programme, [sweep(1)])
    assert error_level(read(path), sweep(1)) < 0.01
    assert error_level(read(path, track=1), sweep(1, low=900)) < 0.01


def test_a_masters_mono_tracks_are_its_channels(tmp_path):
    sounds = [0 * sweep(12), sweep(12), sweep(12, low=900)]
    with av.open(path := tmp_path / "a.mov", "w") as container:
        tracks = [container.add_stream("pcm_s16le", RATE, layout="mono") for _ in sounds]
        for track, sound in zip(tracks, sounds, strict=True):
            encode(container, track, [sound])
    assert error_level(read(path), sum(sounds) / 3) < 0.01
    assert error_level(read(path, start=11, channel=3), sounds[2][11 * RATE :]) < 0.01
    assert not read(path, track=1).any()


def test_a_long_file_comes_in_bounded_blocks_without_seams(tmp_path):
    path = write(tmp_path / "a.wav", [sweep(45, 8_000)], "pcm_s16le", 8_000)
    blocks = list(stream_audio(Recording(path), RATE))
    assert all(RATE < len(block) < 30 * RATE for block in blocks)
    assert np.abs(np.concatenate(blocks) - sweep(45))[200:-200].max() < 0.01


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.aac", "aac"), ("a.ts", "ac3")])
def test_cuts_share_an_open_file_yet_do_not_depend_on_each_other(tmp_path, monkeypatch, name, codec):
    noise = np.random.default_rng(0).normal(0, 0.1, 8 * 32_000)
    path = write(tmp_path / name, [noise], codec, 32_000)
    opened, real_open = [], av.open
    monkeypatch.setattr(av, "open", lambda *args, **options: opened.append(1) or real_open(*args, **options))
    cuts = {start: read(path, start=start, end=start + 1) for start in (2, 6, 4, 7.5)}
    assert len(opened) == 1
    with ThreadPoolExecutor(2) as pool:
        for start, again in pool.map(lambda s: (s, read(path, start=s, end=s + 1)), [6, 4, 2, 2, 7.5]):
            np.testing.assert_array_equal(again, cuts[start])


@pytest.mark.parametrize("gain", [1, 1e-4])
@pytest.mark.parametrize(("left", "right", "level"), [(1, -1, 1), (1, 1, 1), (0, 1, 0.5), (0, 0, 0)])
def test_channels_never_cancel(tmp_path, gain, left, right, level):
    tone = gain * sweep(1)
    path = write(tmp_path / "a.wav", [left * tone, right * tone], "pcm_f32le")
    np.testing.assert_allclose(read(path), level * tone, atol=1e-6 * gain)


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    tone = sweep(1)
    tone[[10, 20, 30]] = np.nan, np.inf, -1e38
    samples = read(write(tmp_path / "a.wav", [tone], "pcm_f32le"))
    tone[[10, 20, 30]] = 0
    np.testing.assert_array_equal(samples, tone)


def test_a_gap_in_the_timestamps_is_silence(tmp_path):
    path = write(tmp_path / "a.mka", [sweep(6)], skip=(2, 4))
    samples = read(path)
    assert len(samples) == 6 * RATE
    assert not samples[round(2.4 * RATE) : 4 * RATE].any()
    assert error_level(samples[5 * RATE :], sweep(6)[5 * RATE :]) < 0.01
    np.testing.assert_array_equal(read(path, start=3, end=5), samples[3 * RATE : 5 * RATE])


def test_tracks_share_one_time_axis_and_the_default_is_chosen(tmp_path):
    path = tmp_path / "a.mka"
    with av.open(path, "w") as container:
        first, second = (container.add_stream("flac", RATE, layout="mono") for _ in range(2))
        first.disposition, second.disposition = 0, av.stream.Disposition.default.value
        encode(container, first, [sweep(2)], start=10)
        encode(container, second, [sweep(1, low=900)], start=11)
    assert error_level(read(path, track=1), sweep(2)) < 0.01
    assert error_level(read(path), np.r_[np.zeros(RATE), sweep(1, low=900)]) < 0.01
    with pytest.raises(FileError, match="no audio track 3; it has 2"):
        read(path, track=3)


@pytest.mark.parametrize(("name", "codec"), [("a.aac", "aac"), ("a.ts", "mp2")])
def test_rate_and_layout_may_change_midway(tmp_path, name, codec):
    first = write(tmp_path / name, [sweep(2, 48_000)] * 2, codec, 48_000).read_bytes()
    second = write(tmp_path / name, [sweep(2, 22_050)], codec, 22_050).read_bytes()
    (tmp_path / name).write_bytes(first + second)
    whole = read(tmp_path / name)
    assert len(whole) / RATE == pytest.approx(4, abs=0.15)
    assert len(read(tmp_path / name, start=3.5)) == pytest.approx(len(whole) - 3.5 * RATE, abs=0.1 * RATE)


def test_damage_costs_only_its_own_packets(tmp_path):
    path = write(tmp_path / "a.flac", [sweep(6)])
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 300] = bytes(300)
    path.write_bytes(content)
    assert error_level(read(path)[5 * RATE :], sweep(6)[5 * RATE :]) < 0.01
    path.write_bytes(content[: len(content) // 2])
    assert 1.5 < len(read(path)) / RATE < 4


def test_causes_are_named(tmp_path, monkeypatch):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.mp3").write_text("not audio\n" * 50)
    (tmp_path / "words.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nhello\n")
    write(tmp_path / "good.flac", [sweep(3)])
    with wave.open(str(tmp_path / "slow.wav"), "wb") as slow:
        slow.setparams((1, 2, 1, 0, "NONE", ""))
        slow.writeframes(bytes(200))
    for name, stretch, cause in [
        ("missing.wav", {}, "no such file"),
        ("empty.wav", {}, "empty"),
        ("notes.mp3", {}, "not an audio or video file"),
        ("words.srt", {}, "no audio track"),
        ("slow.wav", {}, "sample rate of 1 Hz"),
        ("good.flac", {"start": 9}, "past the end at 3.00 s"),
        ("good.flac", {"start": 2, "end": 1}, "no stretch"),
    ]:
        with pytest.raises(FileError, match=f"^shown: .*{cause}"):
            read(tmp_path / name, name="shown", **stretch)
    monkeypatch.setattr(media, "MAX_HOURS", 2 / 3600)
    with pytest.raises(FileError, match="longer than the limit"):
        read(tmp_path / "good.flac")
    assert len(read(tmp_path / "good.flac", end=1)) == RATE


def test_only_the_named_local_file_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "concat:a.flac", [sweep(1)])
    write(tmp_path / "a.flac", [sweep(2)])
    assert len(read("concat:a.flac")) == RATE
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        (tmp_path / "a.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.flac\n")
        for recording in read_corpus(address, "a.m3u8", "list.wav").recordings:
            with pytest.raises(FileError, match=r"only local files|not an audio or video file"):
                list(stream_audio(recording, RATE))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    codecs = {"a.wav": "pcm_s16le", "a.flac": "flac", "a.mp3": "libmp3lame", "a.m4a": "aac", "a.mka": "aac"}
    return [write(folder / name, [sweep(2)], codec) for name, codec in codecs.items()]


@given(st.integers(0, 4), st.integers(0, 2**32), st.sampled_from([0, 1.5]))
def test_a_damaged_file_gives_finite_audio_or_a_message(small_files, which, seed, start):
    random = np.random.default_rng(seed)
    content = np.fromfile(small_files[which], np.uint8)
    content[random.integers(0, random.choice([64, 1000, len(content)]), 6)] = random.integers(0, 256, 6)
    path = small_files[which].with_stem("damaged")
    content.tofile(path)
    try:
        assert all(np.isfinite(block).all() for block in stream_audio(Recording(path, "x", start, 3), RATE))
    except FileError as error:
        assert error.path == "x"


def test_a_subtitle_track_gives_the_words(tmp_path):
    (tmp_path / "source.srt").write_text(
        "1\n00:00:00,100 --> 00:00:01,000\n<i>Ahoj</i>\n\n2\n00:00:02,000 --> 00:00:03,000\nsvěte\n", "utf-8"
    )
    with av.open(tmp_path / "source.srt") as source, av.open(tmp_path / "a.mkv", "w") as container:
        audio = container.add_stream("flac", RATE, layout="mono")
        track = container.add_stream_from_template(source.streams.subtitles[0])
        encode(container, audio, [sweep(3)])
        for packet in source.demux():
            if packet.pts is not None:
                packet.stream = track
                container.mux(packet)
    assert recording_text(Recording(tmp_path / "a.mkv")) == "Ahoj světe"
    assert recording_text(Recording(tmp_path / "a.mkv", start=1.5)) == "světe"
    assert recording_text(Recording(tmp_path / "missing.mkv")) is None


def test_real_files_have_their_known_durations(real_data):
    with (real_data / "formats/durations.csv").open() as table:
        for row in csv.DictReader(table):
            path = real_data / "formats" / row["path"]
            if row["seconds"] == "no audio":
                with pytest.raises(FileError, match="no audio track"):
                    read(path)
            else:
                assert len(read(path)) / RATE == pytest.approx(float(row["seconds"]), abs=0.1), path


def test_real_awkward_files_give_the_speech(real_data):
    made = real_data / "formats/made"
    reference = read(made / "reference.flac")
    assert error_level(read(made / "opposite_phase.flac"), reference) < 0.01
    assert error_level(read(made / "timestamp_gap.mka", start=4.5), reference[72_000:]) < 0.1
    assert len(read(made / "rate_change.aac")) / RATE == pytest.approx(6, abs=0.15)
    assert len(read(made / "cut_short.mp3")) / RATE == pytest.approx(3, abs=0.1)
    for kind in ("srt", "ass_subtitles", "vtt_subtitles"):
        film = Recording(real_data / f"formats/media3/mkv_sample_with_{kind}.mkv")
        assert recording_text(film) == "This is the first subtitle."


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_films_sound_keeps_its_place_against_the_picture(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        video = container.add_stream("mpeg4", 5, width=16, height=16)
        audio = container.add_stream("alac", RATE, layout="mono")
        for _ in range(25):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        container.mux(video.encode(None))
        encode(container, audio, [sweep(4)], start=1)
    assert error_level(read(tmp_path / name), np.r_[np.zeros(RATE), sweep(4)]) < 0.01
    assert error_level(read(tmp_path / name, start=4), sweep(4)[3 * RATE :]) < 0.01


def test_tags_that_are_not_utf8_do_not_stop_a_file(tmp_path):
    with av.open(tmp_path / "a.wav", "w") as container:
        container.metadata["title"] = "cafe"
        encode(container, container.add_stream("pcm_s16le", RATE, layout="mono"), [sweep(1)])
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes().replace(b"cafe", b"caf\xe9", 1))
    assert len(read(tmp_path / "a.wav")) == RATE


@pytest.mark.parametrize("ending", ["wav", "flac"])
@pytest.mark.parametrize(("codec", "rate"), [("pcm_s16le", 22_050), ("pcm_s24le", 384_000)])
def test_a_stretch_is_saved_at_its_own_rate_without_loss(tmp_path, ending, codec, rate):
    cut = Recording(write(tmp_path / "a.wav", [sweep(2, rate)], codec, rate), start=1.2, end=1.7)
    write_audio(cut, saved := tmp_path / f"clips/b.{ending}")
    assert own_rate(Recording(saved)) == own_rate(cut) == rate
    np.testing.assert_array_equal(
        *(np.concatenate(list(stream_audio(r, rate))) for r in (Recording(saved), cut))
    )
