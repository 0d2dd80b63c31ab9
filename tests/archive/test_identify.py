"""Known audio in other audio: `identify`, and the same strength in `search` and `repeats`."""

import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from archive_material import RATE, encode, noisy, tune

import audiolect
from audiolect import Archive, FileError, identify, repeats, search
from audiolect.archive import identifying
from audiolect.io import Recording, stream_audio
from audiolect.report.simulation import write_wav

RNG = np.random.default_rng(5)
SONG, OTHER, JINGLE, ADVERT = (tune(seconds, RNG) for seconds in (40, 12, 3, 8))


def part(samples, start, end):
    return samples[round(start * RATE) : round(end * RATE)]


def resampled(samples, speed):
    return np.interp(np.arange(0, len(samples) - 1, speed), np.arange(len(samples)), samples)


def stretched(samples, speed):
    """At the same pitch, by FFmpeg."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(speed)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    blocks = []
    with pytest.raises(av.EOFError):
        while True:
            blocks.append(graph.pull().to_ndarray()[0])
    return np.concatenate(blocks)


def talk(seconds, rng):
    """Syllables whose pitch glides, and short pauses."""
    parts = []
    while sum(map(len, parts)) < seconds * RATE:
        count = int(rng.uniform(0.12, 0.35) * RATE)
        phase = 2 * np.pi * np.cumsum(np.linspace(*rng.uniform(100, 220, 2), count)) / RATE
        voice = sum(rng.random() * np.sin(n * phase) / n**0.5 for n in range(1, 18))
        parts += [voice * np.hanning(count) ** 0.5, np.zeros(int(rng.exponential(0.05) * RATE))]
    return noisy(np.concatenate(parts)[: round(seconds * RATE)] / 8, 45, rng)


def under_talk(samples, decibels, rng):
    voice = talk(len(samples) / RATE, rng)
    return voice + samples * voice.std() / samples.std() * 10 ** (-decibels / 20)


@pytest.fixture(scope="module")
def archive_of(radio, tmp_path_factory):
    """Indexes recordings, each a list of parts, with the models of `radio`."""

    def make(**recordings):
        folder = tmp_path_factory.mktemp("known")
        for name, parts in recordings.items():
            write_wav(np.concatenate(parts), folder / f"media/{name}.wav")
        shutil.copytree(radio / "index", folder / "index")
        audiolect.index(folder / "media", folder / "index", prune=True, jobs=1)
        return folder / "index"

    return make


@pytest.fixture(scope="module")
def known(archive_of, rng=RNG):
    return archive_of(song=[SONG], other=[OTHER], jingle=[JINGLE], twin=[noisy(OTHER, 30, rng)])


def plays_in(archive, folder, *parts):
    encode(np.concatenate(parts), folder / "programme.mp3", "libmp3lame")
    found = identify(archive, folder / "programme.mp3", jobs=1)
    return [
        (Path(each.reference).stem, each.start, each.end, each.reference_start, each.speed) for each in found
    ]


def near(*rows, within=0.3):
    return [(name, *(pytest.approx(time, abs=within) for time in times)) for name, *times in rows]


def groups(archive, kind, **options):
    found = {}
    for each in repeats(archive, jobs=1, **options):
        if each.kind == kind:
            found.setdefault(each.group, []).append((Path(each.path).stem, each.start, each.end))
    return list(found.values())


@pytest.mark.parametrize("speed", [0.9, 0.965, 1.004, 1.04, 1.1])
@pytest.mark.parametrize("change", [resampled, stretched])
def test_a_copy_at_another_speed_is_one_play(known, tmp_path, rng, change, speed):
    [play] = plays_in(known, tmp_path, talk(4, rng), change(part(SONG, 10, 30), speed), tune(3, rng))
    assert [play[:4]] == near(("song", 4, 4 + 20 / speed, 10))
    assert play[4] == pytest.approx(speed, abs=0.003)


@pytest.mark.parametrize("decibels", [6, 18])
def test_music_is_found_under_talk(known, tmp_path, rng, decibels):
    found = plays_in(
        known, tmp_path, talk(5, rng), under_talk(part(SONG, 7, 22), decibels, rng), talk(5, rng)
    )
    assert found == near(("song", 5, 20, 7, 1), within=1)


def test_a_jingle_played_twice_is_two_plays_and_two_hits(known, tmp_path, rng):
    found = plays_in(known, tmp_path, talk(4, rng), JINGLE, JINGLE, talk(5, rng), JINGLE)
    assert found == near(*(("jingle", start, start + 3, 0, 1) for start in (4, 7, 15)), within=0.05)
    hits = [hit for hit in search(known, tmp_path / "programme.mp3") if hit.match == "same"]
    assert sorted(float(hit.text.split()[1]) for hit in hits) == pytest.approx([4, 7, 15], abs=0.2)


def test_two_copies_in_the_archive_give_one_row_and_two_sounds_at_once_give_two(known, tmp_path):
    names = [name for name, *_ in plays_in(known, tmp_path, (OTHER + part(SONG, 3, 15)) / 2)]
    assert sorted(names) in (["other", "song"], ["song", "twin"])


def test_a_long_play_with_a_dropout_is_one_row(archive_of, tmp_path, rng):
    long = tune(270, rng)
    copy = resampled(long, 1.013)
    copy[130 * RATE : 136 * RATE] = 0
    found = plays_in(archive_of(long=[long]), tmp_path, talk(2, rng), copy)
    assert found == near(("long", 2, 2 + 270 / 1.013, 0, 1.013), within=0.6)


def test_music_that_repeats_itself_is_one_row(archive_of, tmp_path, rng):
    looped = np.concatenate([JINGLE] * 4 + [ADVERT] + [JINGLE] * 3)
    found = plays_in(archive_of(looped=[looped]), tmp_path, talk(2, rng), part(looped, 4, 27), talk(2, rng))
    assert found == near(("looped", 2, 25, 4, 1))


def test_unknown_sound_silence_and_a_steady_tone_give_no_row(known, tmp_path, rng):
    steady = np.sin(np.arange(10 * RATE) / 4) / 4
    assert plays_in(known, tmp_path, tune(60, rng), np.zeros(3 * RATE), steady, talk(20, rng)) == []


def test_an_input_that_is_in_the_archive_hides_nothing(archive_of, rng):
    archive = archive_of(jingle=[JINGLE], show=[talk(5, rng), JINGLE, talk(4, rng)])
    found = identify(archive, archive.parent / "media/show.wav")
    assert [(Path(each.reference).stem, each.start, each.end) for each in found] == near(
        ("show", 0, 12), ("jingle", 5, 8)
    )
    assert identifying.archived_plays(Archive(archive), 1) == [pytest.approx(found[1], abs=0.1)]


def test_the_command_gives_times_in_the_files_and_passes_over_bad_ones(known, cli, tmp_path, rng):
    write_wav(np.concatenate([talk(6, rng), part(SONG, 20, 30)]), tmp_path / "show.wav")
    write_wav(np.zeros(100), tmp_path / "short.wav")
    (tmp_path / "shows.csv").write_text("path,start,end\nlost.wav,,\nshort.wav,,\nshow.wav,8,14\n")
    result = cli("identify", known, tmp_path / "shows.csv", status=1)
    assert "no such file" in result.stderr
    assert "too short" in result.stderr
    [row] = result.rows
    assert list(row) == ["path", "start", "end", "reference", "reference_start", "speed", "score"]
    assert [row["start"], row["end"], row["speed"]] == ["8.0", "14.0", "1.0"]
    assert float(row["reference_start"]) == pytest.approx(22, abs=0.03)
    assert 0.8 < float(row["score"]) <= 1
    cli("identify", known, tmp_path / "shows.csv", "-o", tmp_path / "cues.csv", status=1)
    assert (tmp_path / "cues.csv").read_text().splitlines() == result.stdout.splitlines()
    assert (
        "is an input"
        in cli("identify", known, tmp_path / "shows.csv", "-o", tmp_path / "shows.csv", status=2).stderr
    )


def test_a_stopped_run_goes_on_and_a_cluster_agrees(known, tmp_path, rng, monkeypatch, dask_cluster):
    for number in range(40):
        write_wav(part(SONG, number / 2, number / 2 + 3), tmp_path / f"{number:02}.wav")
    whole = identify(known, tmp_path, jobs=1)
    assert [each.reference_start - each.start for each in whole] == pytest.approx(np.arange(40) / 2, abs=0.03)
    assert identify(known, tmp_path, cluster=dask_cluster.address) == whole

    monkeypatch.setattr("audiolect.runtime.resume.SAVE_EVERY_SECONDS", 0)
    heard, find_in = [], identifying._find_in

    def stopping(*arguments):
        heard.append(arguments[-1].recording.path.stem)
        if len(heard) == 35:
            raise KeyboardInterrupt
        return find_in(*arguments)

    monkeypatch.setattr(identifying, "_find_in", stopping)
    with pytest.raises(KeyboardInterrupt):
        identify(known, tmp_path, jobs=1)
    assert identify(known, tmp_path, jobs=1) == whole
    assert heard.count("00") == 1


def test_search_finds_a_tune_under_talk_and_a_fast_advert_once(archive_of, rng):
    archive = archive_of(
        bed=[talk(3, rng), under_talk(ADVERT, 12, rng), talk(3, rng)],
        fast=[talk(4, rng), resampled(ADVERT, 1.04)],
    )
    hits = [hit for hit in search(archive, (ADVERT, RATE)) if hit.match == "same"]
    assert [(Path(hit.path).stem, hit.start, hit.end) for hit in hits] == near(
        ("fast", 4, 11.7), ("bed", 3, 11)
    )


def test_an_advert_at_other_speeds_and_under_talk_is_one_group(archive_of, rng):
    archive = archive_of(
        a=[talk(3, rng), ADVERT, talk(2, rng)],
        b=[talk(4, rng), resampled(ADVERT, 1.04), talk(2, rng)],
        c=[talk(5, rng), stretched(ADVERT, 0.93), talk(2, rng)],
        d=[talk(2, rng), under_talk(ADVERT, 12, rng), talk(2, rng)],
    )
    assert groups(archive, "recurring") == [
        near(("a", 3, 11), ("b", 4, 11.7), ("c", 5, 13.6), ("d", 2, 10), within=0.7)
    ]


@pytest.mark.parametrize("third", [0, 1, 2])
def test_files_that_differ_in_a_third_are_not_duplicates(archive_of, rng, third):
    first = tune(6, rng)
    second = first.copy()
    second[2 * third * RATE :][: 2 * RATE] = tune(2, rng)
    archive = archive_of(first=[first], second=[second], copy=[noisy(first, 20, rng)])
    assert [[name for name, *_ in group] for group in groups(archive, "duplicate")] == [["copy", "first"]]


def test_a_faster_copy_recurs_but_is_no_duplicate(archive_of):
    archive = archive_of(a=[ADVERT], b=[resampled(ADVERT, 1.04)])
    assert (groups(archive, "duplicate"), groups(archive, "recurring")) == (
        [],
        [near(("a", 0, 8), ("b", 0, 7.7))],
    )


def test_one_bed_under_two_talks_is_no_duplicate(archive_of, rng):
    archive = archive_of(a=[under_talk(OTHER, 12, rng)], b=[under_talk(OTHER, 12, rng)])
    assert (groups(archive, "duplicate"), len(groups(archive, "recurring"))) == ([], 1)


@pytest.mark.parametrize("alone", ["a", "c", "z"])
def test_a_jingle_is_listed_also_where_the_same_advert_follows_it(archive_of, rng, alone):
    followed = {name: [talk(2, rng), JINGLE, ADVERT, talk(2, rng)] for name in ("b", "d")}
    archive = archive_of(**followed, **{alone: [talk(2, rng), JINGLE, talk(3, rng)]})
    assert groups(archive, "recurring") == [
        near(*((name, 2, 5) for name in sorted(["b", "d", alone]))),
        near(("b", 2, 13), ("d", 2, 13)),
    ]


def test_each_playing_in_a_row_is_a_hearing_but_a_beat_is_none(archive_of, rng):
    archive = archive_of(row=[talk(2, rng), *[JINGLE] * 4, talk(2, rng)], beat=[tune(0.5, rng)] * 24)
    assert groups(archive, "recurring") == [near(*(("row", at, at + 3) for at in (2, 5, 8, 11)))]


def test_a_jingle_in_many_recordings_is_one_group_with_any_threads(archive_of, rng):
    archive = Archive(
        archive_of(**{f"{n:02}": [tune(1 + n / 50, rng), JINGLE, tune(1, rng)] for n in range(60)})
    )
    assert [len(group) for group in groups(archive, "recurring")] == [60]
    assert repeats(archive, jobs=2) == repeats(archive, jobs=1)


def test_copies_of_a_jingle_are_duplicates_though_a_show_holds_it(archive_of, rng, monkeypatch):
    monkeypatch.setattr(sys.modules[repeats.__module__], "_BATCH_FRAMES", 1)
    archive = archive_of(a=[talk(3, rng), JINGLE, talk(3, rng)], b=[JINGLE], c=[noisy(JINGLE, 30, rng)])
    assert groups(archive, "duplicate") == [near(("b", 0, 3), ("c", 0, 3))]
    assert groups(archive, "recurring") == [near(("a", 3, 6), ("b", 0, 3), ("c", 0, 3))]


def test_many_copies_of_a_short_sound_are_one_group(archive_of, rng):
    archive = archive_of(**{f"{n:02}": [noisy(part(SONG, 0, 1.5), 30, rng)] for n in range(80)})
    assert [len(group) for group in groups(archive, "duplicate")] == [80]


def test_the_first_format_answers_without_its_media_and_says_how_to_gain_peaks(tmp_path, cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    first, archive = tmp_path / "media/first.mp3", tmp_path / "index"
    example = np.concatenate(list(stream_audio(Recording(first, start=1, end=3), RATE))), RATE
    (tmp_path / "media").rename(tmp_path / "away")
    assert search(archive, example)[0][:5] == (str(first), 1, 3, pytest.approx(1.9, abs=0.1), "same")
    assert repeats(archive) == []
    (tmp_path / "away").rename(tmp_path / "media")
    with pytest.raises(FileError, match="audiolect index") as refusal:
        identify(archive, first)
    cli(*str(refusal.value).split("audiolect ")[-1].split())
    assert [play[1:5] for play in identify(archive, first)] == [(0, pytest.approx(4, abs=1), str(first), 0)]
    assert not Archive(archive).fingerprints.has_words.any()
