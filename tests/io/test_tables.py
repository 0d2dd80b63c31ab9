import datetime as dt
import gzip
import json
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_files import save

from audiolect.core.errors import AudiolectError, FileError
from audiolect.io import read_corpus, read_text, recording_text
from audiolect.io.tables import sheets

CLEAN = "path,label,start,end\nclips/a.wav,café,1.5,2.25\nclips/b.wav,007,,\nclips/c.wav,NA,0,83.5\n"
EXPECTED = [
    ("clips/a.wav", "café", 1.5, 2.25),
    ("clips/b.wav", "007", 0, None),
    ("clips/c.wav", "NA", 0, 83.5),
]


def lines(*objects):
    return "\n".join(map(json.dumps, objects))


def summary(path, column="label"):
    corpus = read_corpus(path)
    return [
        (each.path.relative_to(path.parent).as_posix(), label, each.start, each.end)
        for each, label in zip(corpus.recordings, corpus.labels(column), strict=True)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,500").replace("2.25", "2,250"),
        "Audio\nMy clips,,,\n\n" + CLEAN.replace("\nclips/b", "\n,,,\n\nclips/b"),
        CLEAN.replace("path,label", " File Name , LABEL "),
        CLEAN.replace("/", "\\"),
        CLEAN + "Total,,1.5,85.75\n",
        CLEAN.replace("83.5", "1:23.5").replace("1.5", "1.5 s"),
        CLEAN.replace("café", ' "café" ').replace("007,,", "007"),
        CLEAN.replace("clips/c", "path,label,start,end\nclips/c"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert summary(save(tmp_path / "t.CSV", content)) == EXPECTED


def test_workbooks_and_json_lines_read_like_csv(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [
        ["My clips"],
        ["Path", "Label", "Start", "End", "Day"],
        ["clips/a.wav", "café", 1.5, 2.25, dt.date(2024, 2, 1), None, "a note"],
        ["clips/b.wav", 7, None, None, dt.datetime(2024, 2, 1)],
        ["clips/c.wav", "NA", 0, dt.time(0, 1, 23, 500_000)],
    ]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert summary(tmp_path / "t.xlsx") == EXPECTED
    assert read_corpus(tmp_path / "t.xlsx").column("day") == ["2024-02-01", "2024-02-01 00:00:00", ""]
    objects = lines(*(dict(zip(["File", "label", "start", "end"], row, strict=True)) for row in EXPECTED))
    assert summary(save(tmp_path / "t.jsonl.gz", gzip.compress(objects.encode()))) == EXPECTED


def test_known_columns_and_names(tmp_path):
    table = save(tmp_path / "t.csv", "path,subtitles,track\nx\\a.wav,x\\a.srt,2\nb.wav,,\n")
    corpus = read_corpus(table, "./missing.xyz", track=3)
    assert [(each.name, each.track) for each in corpus.recordings] == [
        ("x\\a.wav", 2),
        ("b.wav", 3),
        ("./missing.xyz", 3),
    ]
    assert corpus.recordings[0].subtitles == tmp_path / "x/a.srt"
    assert corpus.files == (table,)
    with pytest.raises(AudiolectError, match="no column 'genre'; the columns are: path, subtitles, track"):
        corpus.column("genre")


def test_a_name_from_a_mac_is_found_and_bare_quotes_survive(tmp_path):
    file = save(tmp_path / unicodedata.normalize("NFD", "é.wav"), "")
    corpus = read_corpus(save(tmp_path / "t.tsv", 'path\ttext\né.wav\t"No," she said\n'))
    assert corpus.recordings[0].path.samefile(file)
    assert corpus.column("text") == ['"No," she said']


def test_spellings_of_a_label_are_one_class_and_conflicts_name_their_rows(tmp_path):
    rows = "path,label,other\na,Café,x\nb, CAFÉ ,x\nc,Cafe\u0301,x\nd,,x\n./a,café,y\n"
    corpus = read_corpus(save(tmp_path / "t.csv", rows))
    assert corpus.labels() == ["Café", "Café", "Café", "", "Café"]
    with pytest.raises(AudiolectError, match=r"'x' \(.*row 2\) and 'y' \(.*row 6\)"):
        corpus.labels(" Other")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "path,label\n", "lists no recordings"),
        ("t.csv", "thing;label\na;b\n", "its columns are: thing, label"),
        ("t.csv", "path,label,Label\na,b,c\n", "two columns named 'label'"),
        ("t.csv", "path,label\na,b,c\n", "row 2 has more cells"),
        ("t.csv", 'path,label\na,"b\nc,d\n', "row 2 has a quotation mark"),
        ("t.csv", "path,label\n,b\n", "row 2 has nothing"),
        ("t.csv", "path,start\na,1\nb,soon\n", "row 3 has 'soon'"),
        ("t.csv", 'path,start\na,"1,234"\n', "decimals or thousands"),
        ("t.csv", "path,start,end\na,2,1\n", "not after its start"),
        ("t.csv", "path,track\na,0\n", "counted 1"),
        ("t.csv.gz", "path\na\n", "cannot be read"),
        ("t.xlsx", "path\na\n", "not an xlsx workbook"),
        ("t.xls", "", "not an xls workbook"),
        ("t.parquet", "", "save it as xlsx or CSV"),
        ("t.jsonl", '{"path": "a"}\n{"path"\n', "line 2 is not valid JSON"),
        ("t.jsonl", "3\n", "not a JSON object"),
        ("wav.scp", "a sox a.wav -t wav - |\n", "line 1 is a command"),
    ],
)
def test_a_broken_table_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(FileError, match=cause):
        read_corpus(save(tmp_path / name, content))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    with pytest.raises(FileError, match="limit of 2 rows"):
        read_corpus(save(tmp_path / "t.csv", CLEAN))
    with pytest.raises(FileError, match="limit of 1 MB"):
        read_text(save(tmp_path / "t.gz", gzip.compress(bytes(5_000_000))), 1_000_000)


def test_a_folder_scan(tmp_path, monkeypatch):
    wanted = ["a.wav", "dog/deep/B.MP3", "dog/лай 1.flac"]
    for name in [*wanted, ".DS_Store", "dog/._a.wav", "dog/cover.jpg", "notes.txt", "__MACOSX/a.wav"]:
        save(tmp_path / "in" / name, "")
    save(tmp_path / "outside/c.ogg", "")
    for link, target in [("dog/loop", ".."), ("up", ".."), ("self", "self"), ("cat", "../outside")]:
        (tmp_path / "in" / link).symlink_to(target)
    (tmp_path / "outside/again").symlink_to(".")
    monkeypatch.chdir(tmp_path)
    corpus = read_corpus("./in")
    assert [each.name for each in corpus.recordings] == [f"./in/{n}" for n in sorted([*wanted, "cat/c.ogg"])]
    assert corpus.labels() == ["", "cat", "dog", "dog"]
    Path("none").mkdir()
    with pytest.raises(FileError, match="no audio or video files"):
        read_corpus("none")


def test_a_kaldi_folder(tmp_path):
    audio = save(tmp_path / "audio/a b.wav", "")
    for name, content in {
        "wav.scp": "r1 audio/a b.wav\n",
        "segments": "u1 r1 0.5 2\nu2 r1 2 -1\n",
        "text": "u2\tGOOD BYE\nu1\n",
        "utt2spk": "u1 ann\nu2 bob\n",
        "spk2gender": "ann f\nbob m\n",
    }.items():
        save(tmp_path / "data/train" / name, content)
    corpus = read_corpus(tmp_path / "data/train")
    assert [(each.path, each.start, each.end) for each in corpus.recordings] == [
        (audio, 0.5, 2),
        (audio, 2, None),
    ]
    assert [corpus.column(name) for name in ("text", "speaker", "gender")] == [
        ["", "GOOD BYE"],
        ["ann", "bob"],
        ["f", "m"],
    ]
    assert len(corpus.files) == 5


def test_lhotse_manifests(tmp_path):
    source = {"type": "file", "channels": [0], "source": "a.wav"}
    recording = {"id": "r", "sources": [source], "sampling_rate": 16_000, "duration": 9}
    said = {"id": "s", "recording_id": "r", "start": 1, "duration": 2.5, "channel": 0, "text": "hi"}
    cut = {"id": "c", "start": 1, "duration": 2.5, "recording": recording, "supervisions": [said]}
    recordings = save(tmp_path / "x_recordings.jsonl.gz", gzip.compress(lines(recording).encode()))
    supervisions = save(tmp_path / "x_supervisions.jsonl.gz", gzip.compress(lines(said).encode()))
    assert len(read_corpus(tmp_path).recordings) == len(read_corpus(recordings, supervisions).recordings) == 1
    for manifest in (recordings, supervisions, save(tmp_path / "cuts.jsonl", lines(cut))):
        assert summary(manifest, "text") == [("a.wav", "hi", 1, 3.5)]
    source["type"] = "command"
    with pytest.raises(FileError, match="only local files"):
        read_corpus(save(tmp_path / "cuts.jsonl", lines(cut)))


def test_a_tables_channel_is_not_the_broadcasters(tmp_path):
    table = save(tmp_path / "t.csv", "path,Audio Channel,channel\na.wav,2,1\na.wav,,4\n")
    assert [each.channel for each in read_corpus(table).recordings] == [2, None]


def test_kaldi_channels(tmp_path):
    save(tmp_path / "wav.scp", "a call.sph\nb call.sph\nc other.wav\n")
    save(tmp_path / "reco2file_and_channel", "a call A\nb call B\n")
    assert [each.channel for each in read_corpus(tmp_path).recordings] == [1, 2, None]
    save(tmp_path / "segments", "u1 b 0 1\nu2 c 0 1 0\nu3 c 0 1 1\nu4 c 0 1\n")
    assert [each.channel for each in read_corpus(tmp_path).recordings] == [2, 1, 2, None]
    save(tmp_path / "segments", "u1 b 0 1 B\n")
    with pytest.raises(FileError, match="line 1 has the channel 'B'"):
        read_corpus(tmp_path)


def test_lhotse_channels(tmp_path):
    def read(channel):
        files = {"near.wav": [0], "far.wav": [1, 2, 3]}
        sources = [{"type": "file", "channels": held, "source": name} for name, held in files.items()]
        cut = {"id": "c", "start": 0, "duration": 1, "channel": channel, "supervisions": []}
        [found] = read_corpus(
            save(tmp_path / "cuts.jsonl", lines(cut | {"recording": {"sources": sources}}))
        ).recordings
        return found.name, found.channel

    assert [read(channel) for channel in (0, 2, [3], [1, 2, 3])] == [
        ("near.wav", None),
        ("far.wav", 2),
        ("far.wav", 3),
        ("far.wav", None),
    ]
    for channel in (4, [1, 2], [0, 1]):
        with pytest.raises(FileError, match="single channels"):
            read(channel)


PIECES = st.sampled_from([*',;\t"\n\\ -1.:{}[]\0é', "path", "start", '"path":', '{"id":1,"supervisions":'])


@given(st.sampled_from(["t.csv", "t.jsonl", "t.xlsx", "wav.scp"]), st.booleans(), st.lists(PIECES))
def test_any_table_gives_recordings_or_a_message(tmp_path_factory, name, header, pieces):
    path = save(tmp_path_factory.mktemp("any") / name, "path,start\n" * header + "".join(pieces))
    try:
        assert all(each.name and each.start >= 0 for each in read_corpus(path).recordings)
    except FileError as error:
        assert error.path == str(path)


def test_real_tables(real_data):
    corpus = read_corpus(real_data / "shows/episodes.csv")
    assert len(set(corpus.labels("genre"))) == 10
    for recording in corpus.recordings:
        assert read_text(recording.subtitles, 10**6) == recording.subtitles.read_text("utf-8-sig")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.jsonl", "wav.scp"])
def test_a_missing_table_is_an_error(tmp_path, name):
    with pytest.raises(FileError, match="no such file"):
        read_corpus(tmp_path / name)


def test_an_encoding_that_is_given_serves_the_table_and_its_subtitles(tmp_path):
    table = save(tmp_path / "t.csv", "path,label\na.wav,crème\n".encode("cp850"))
    save(tmp_path / "a.srt", "00:01.000 --> 00:02.000\nniño\n".encode("cp850"))
    corpus = read_corpus(table, encoding="cp850")
    assert (corpus.labels(), recording_text(corpus.recordings[0])) == (["crème"], "niño")
    with pytest.raises(FileError, match="is not text in utf-8"):
        read_corpus(table, encoding="utf-8")
    with pytest.raises(AudiolectError, match="there is no encoding 'ansii'"):
        read_corpus(table, encoding="ansii")


def test_a_lone_accent_at_the_end_of_a_long_table_is_read(tmp_path):
    table = save(tmp_path / "t.csv", "path,label\n" + f"{'a' * 200}.wav,\n" * 2_000 + "b.wav,kůň\n")
    assert read_corpus(table).labels()[-1] == "kůň"


def test_quotation_marks_in_unquoted_tsv_lose_no_rows(tmp_path):
    said = ['"Come in, he said', "Nobody moved", 'and then, goodbye"', '"All" of it']
    for texts in (said[:3], said):
        table = "path\tsentence\n" + "".join(f"{number}.wav\t{text}\n" for number, text in enumerate(texts))
        assert read_corpus(save(tmp_path / "t.tsv", table)).column("text") == texts


def test_a_source_that_cannot_be_read_need_not_stop_the_others(tmp_path):
    errors = []
    assert len(read_corpus(tmp_path, "a.wav", on_error=errors.append).recordings) == 1
    assert [error.path for error in errors] == [str(tmp_path)]


def test_a_lhotse_window_gets_only_its_own_words(tmp_path):
    from lhotse import AudioSource, CutSet, MonoCut, Recording, SupervisionSegment
    from lhotse.supervision import AlignmentItem

    recording = Recording("r", [AudioSource("file", [0], "a.wav")], 16_000, 160_000, 10.0)
    plain = SupervisionSegment("s", "r", 0, 8, text="one two three four")
    times = [
        AlignmentItem(word, start, 0.5) for word, start in zip(plain.text.split(), (0, 1, 2, 7), strict=True)
    ]
    for supervision, texts in [
        (plain, ["one two", "three four"]),
        (plain.with_alignment("word", times), ["one two three", "four"]),
    ]:
        cut = MonoCut("c", 0, 8, 0, [supervision], recording=recording)
        CutSet([cut]).cut_into_windows(4).to_file(tmp_path / "cuts.jsonl")
        assert read_corpus(tmp_path / "cuts.jsonl").column("text") == texts


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((word, "cp1252") for word in ("crème", "città", "niño", "pájaro", "Krähe", "trovão")),
        *((word, "cp1250") for word in ("słowik", "mačka")),
        ("дождь", "cp1251"),
    ],
)
def test_paths_do_not_decide_the_encoding_of_a_few_words(tmp_path, label, encoding):
    labels = [label, "rain", "dog"] * 5
    text = "path,label\r\n" + "".join(f"audio/clip_{n:03}.wav,{each}\r\n" for n, each in enumerate(labels))
    assert read_corpus(save(tmp_path / "t.csv", text.encode(encoding))).labels() == labels


@pytest.mark.parametrize(("unit", "end"), [("min", "2"), ("ms", "120000")])
def test_a_clock_time_is_not_multiplied_by_its_columns_unit(unit, end, tmp_path):
    (table := tmp_path / "cuts.csv").write_text(f"path,start ({unit}),end ({unit})\na.wav,1:30,{end}\n")
    [cut] = read_corpus(table).recordings
    assert (cut.start, cut.end) == (90, 120)
