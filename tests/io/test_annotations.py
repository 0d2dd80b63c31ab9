import csv
from pathlib import Path

import crowsetta
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from small_files import save, silence, stretches

from audiolect import FileError, Recording, Segment, UsageError, read_corpus
from audiolect.core.timeline import Detection
from audiolect.io.annotations.writing import AnnotationFiles


def write(output, found, **options):
    AnnotationFiles(output, [recording for recording, _ in found], **options).write(found, "events")
    return output


def rows_of(path, delimiter=","):
    return list(csv.reader(path.read_text().splitlines(), delimiter=delimiter))


def test_each_format_is_written_as_its_tools_expect(tmp_path):
    clip = Recording(silence(tmp_path / "in/my clip.wav"), "in/my clip.wav")
    segments = [Segment(clip.name, 1, 1.5, 'a "b"'), Segment(clip.name, 2, 3.25, "c\nd")]
    for ending in ("txt", "TextGrid", "ctm", "rttm"):
        write(tmp_path / f"{{name}}.{ending}", [(clip, segments)])
    assert (tmp_path / "my clip.txt").read_text() == '1.000000\t1.500000\ta "b"\n2.000000\t3.250000\tc%0Ad\n'
    assert (tmp_path / "my clip.ctm").read_text().splitlines()[0] == 'my%20clip 1 1.000 0.500 a%20"b"'
    rttm = (tmp_path / "my clip.rttm").read_text().splitlines()
    assert rttm[1] == "SPEAKER my%20clip 1 2.000 1.250 <NA> <NA> c%0Ad <NA> <NA>"
    grid = textgrid.openTextgrid(tmp_path / "my clip.TextGrid", includeEmptyIntervals=False)
    assert [tuple(entry) for entry in grid.getTier("events").entries] == [each[1:] for each in segments]
    assert grid.maxTimestamp == 10


def test_a_text_grid_takes_overlaps_and_no_stretch_at_all(tmp_path):
    clip = Recording(silence(tmp_path / "a.wav"))
    segments = [Segment(clip.name, *each) for each in [(0, 4, "rain"), (1, 2, "dog"), (4, 5, "owl")]]
    grid = textgrid.openTextgrid(write(tmp_path / "a.TextGrid", [(clip, segments)]), False)
    assert [[entry.label for entry in tier.entries] for tier in grid.tiers] == [["rain", "owl"], ["dog"]]
    grid = textgrid.openTextgrid(write(tmp_path / "a.TextGrid", [(clip, [])]), True)
    assert [tuple(entry) for entry in grid.getTier("events").entries] == [(0, 10, "")]


def test_rows_say_their_channel_id_score_and_clock_time(tmp_path):
    cells = {"id": "u1", "recorded": "2024-05-02T23:59:59"}
    side, plain = Recording("call.wav", columns=cells, channel=2), Recording("b.wav")
    found = [(each, [Detection(each.name, 1.5, 2.0, "owl", 0.75)]) for each in (side, plain)]
    assert rows_of(write(tmp_path / "t.csv", found, scored=True)) == [
        ["path", "start", "end", "label", "score", "audio_channel", "id", "clock_time"],
        ["call.wav", "1.5", "2.0", "owl", "0.75", "2", "u1", "2024-05-03T00:00:00.500"],
        ["b.wav", "1.5", "2.0", "owl", "0.75", "", "", ""],
    ]
    assert write(tmp_path / "t.ctm", found).read_text().splitlines()[0] == "call 2 1.500 0.500 owl 0.750"
    assert write(tmp_path / "t.rttm", found).read_text().split()[2:9:6] == ["2", "0.750"]
    dated = Recording("a.wav", columns={"recorded": "2024-05-02T05:00:00"}, track=2)
    assert rows_of(write(tmp_path / "t.csv", [(dated, [])])) == [["path", "start", "end", "label"]]


def test_a_raven_table_counts_time_across_its_files(tmp_path):
    clips = [Recording(silence(tmp_path / name)) for name in ("a.wav", "b.wav", "c.wav")]
    found = [(each, [Detection(each.name, 1, 2, "owl", 0.5)] * (each != clips[1])) for each in clips]
    table = crowsetta.formats.bbox.Raven.from_file(write(tmp_path / "x.selections.txt", found, scored=True))
    boxes = [(box.onset, box.offset, box.high_freq, box.label) for box in table.to_bbox()]
    assert boxes == [(1, 2, 1_000, "owl"), (21, 22, 1_000, "owl")]
    assert table.df[["Begin File", "File Offset (s)", "Score"]].to_numpy().tolist()[1] == ["c.wav", 1, 0.5]


def test_recordings_never_share_a_label_file_and_cuts_of_one_do(tmp_path):
    with pytest.raises(UsageError, match="holds one recording"):
        AnnotationFiles("all.TextGrid", [Recording("a.wav"), Recording("b.wav")])
    files = AnnotationFiles("out/{name}.txt", [Recording("x/a.wav"), Recording("../a.wav")]).paths
    assert len(files) == 2
    assert {str(each.parent) for each in files} == {"out"}
    cuts = [Recording(name, start=start) for name, start in [("a.wav", 0), ("b.wav", 0), ("a.wav", 5)]]
    write(tmp_path / "{name}.txt", [(cut, [Segment(cut.name, cut.start, 9, "x")]) for cut in cuts])
    assert len(rows_of(tmp_path / "a.txt")) == 2


TWO = [("night.wav", 0, 5, "rain"), ("night.wav", 5, 9.5, "barn owl")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
SHORT_TEXT_GRID = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n10\n<exists>\n1
"IntervalTier"\n"events 2"\n0\n10\n3\n0\n5\n"rain"\n5\n9.5\n"barn owl"\n9.5\n10\n""\n"""


@pytest.mark.parametrize("ending", ["txt", "TextGrid", "ctm", "rttm", "Table.1.selections.txt", "csv"])
def test_each_format_reads_back(tmp_path, ending):
    clip = Recording(silence(tmp_path / "night.wav"), "night.wav")
    output = write(
        tmp_path / f"night.{ending}", [(clip, [Detection(*each, 0.5) for each in TWO])], scored=True
    )
    assert stretches(output) == stretches(tmp_path, annotations=True) == TWO
    assert stretches(tmp_path) == [("night.wav", 0, None, "")]
    assert stretches(write(output, [(clip, [])])) == [("night.wav", 0, None, "")]


@pytest.mark.parametrize("ending", ["ctm", "rttm"])
def test_a_label_with_any_white_space_reads_back(tmp_path, ending):
    clip, label = Recording(silence(tmp_path / "a.wav"), "a.wav"), "a\u00a0b\u3000c d 5%41%C2%A9"
    output = write(tmp_path / f"a.{ending}", [(clip, [Segment(clip.name, 1, 2, label)])])
    assert stretches(output) == [("a.wav", 1, 2, label)]


@pytest.mark.parametrize("ending", ["xlsx", "xlsm"])
def test_a_raven_selection_counts_once_in_any_workbook(tmp_path, ending):
    silence(tmp_path / "night.wav")
    book = openpyxl.Workbook()
    book.active.append(["Selection", "View", "Begin Time (s)", "End Time (s)", "Species"])
    for view in ("Waveform 1", "Spectrogram 1"):
        book.active.append([1, view, 2, 3, "owl"])
    book.save(table := tmp_path / f"night.{ending}")
    assert stretches(table) == [("night.wav", 2, 3, "owl")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("night.txt", "0,000000\t5,000000\train\n7\t7\tclick\n5\t9,5\tbarn owl\n\\\t500.0\t4000.0\n"),
        ("night.csv", '"0";"5,0E+00";"rain"\n5;9,5;barn owl\n;;\n'),
        ("night.csv", "0,5.0,rain\n5,9.5,barn owl\n"),
        ("night.BirdNET.results.txt", "0.0\t5.0\train\t0.91\n5.0\t9.5\tbarn owl\t0.55\n"),
        ("Night_labels.txt", "0.0 5.0 rain\n5.0 9.5 barn owl\n"),
        ("night.wav.TextGrid", SHORT_TEXT_GRID.encode("utf-16")),
        ("all.ctm", ";; a note\nnight A 0 5 rain 0.9\nnight A 5 4.5 barn%20owl\n"),
        ("night.BirdNET.results.csv", "Start (s),End (s),Common name\n0,5,rain\n5,9.5,barn owl\n"),
        (
            "night.BirdNET.results.csv",
            "Start (s),End (s),Common name,File\n0,5,rain,D:\\x\\night.wav\n5,9.5,barn owl,D:\\x\\night.wav\n",
        ),
        (
            "night.Table.1.selections.txt",
            f"{RAVEN}Delta Time (s)\tCall\n"
            + "".join(
                f"{number}\t{view} 1\t1\t{start}\t{end}\t0\t900\t{end - start}\t{label}\n"
                for number, (_, start, end, label) in enumerate(TWO)
                for view in ("Waveform", "Spectrogram")
            ),
        ),
    ],
)
def test_other_tools_files_find_their_recording(tmp_path, name, content):
    silence(tmp_path / "night.wav")
    assert stretches(save(tmp_path / name, content)) == TWO
    assert read_corpus(tmp_path / name).recordings[0].channel is None


def test_the_oracles_own_examples_read_as_it_reads_them(tmp_path):
    examples = Path(crowsetta.__file__).parent / "examples"
    raven = examples / "Recording_1_Segment_02.Table.1.selections.txt"
    audacity, praat = examples / "spinetail.txt", examples / "AVO-maea-basic.TextGrid"
    boxes = {
        raven: crowsetta.formats.bbox.Raven.from_file(raven, annot_col="Species").to_bbox(),
        audacity: crowsetta.formats.bbox.AudBBox.from_file(audacity).to_bbox(),
    }
    expected = {file: [(box.onset, box.offset, box.label) for box in own] for file, own in boxes.items()}
    tiers = [tier for tier in textgrid.openTextgrid(praat, False).tiers if tier.tierType == "IntervalTier"]
    expected[praat] = [tuple(entry) for tier in tiers for entry in tier.entries]
    for file, rows in expected.items():
        silence(tmp_path / f"{file.name.split('.')[0]}.wav")
        assert [each[1:] for each in stretches(file, audio=tmp_path)] == [pytest.approx(row) for row in rows]
    assert sum(map(bool, read_corpus(praat, audio=tmp_path).labels(tiers[1].name))) == len(tiers[1].entries)


@pytest.mark.parametrize("has_offsets", [True, False])
def test_raven_counts_across_files_and_lists_each_channel(tmp_path, has_offsets):
    rows = [(1, 1, 2, "a.wav"), (1, 2, 2, "a.wav"), (2, 2, 13, "b.wav")]
    table = save(
        tmp_path / "all.txt",
        f"{RAVEN}Begin File\t{'File Offset (s)' if has_offsets else 'Peak (dB)'}\tSpecies\n"
        + "".join(
            f"{n}\tx\t{side}\t{t}\t{t + 1}\t0\t9\t{name}\t{t % 10}\towl\n" for n, side, t, name in rows
        ),
    )
    silence(tmp_path / "a.wav"), silence(tmp_path / "b.wav")
    assert stretches(table) == [("a.wav", 2, 3, "owl"), ("b.wav", 3, 4, "owl")]
    assert stretches(tmp_path / "b.wav", annotations=True) == [("b.wav", 3, 4, "owl")]
    assert [each.channel for each in read_corpus(table).recordings] == [None, 2]
    save(table, table.read_text().replace("13\t14", "23\t24"))
    if not has_offsets:
        with pytest.raises(FileError, match="add File Offset"):
            read_corpus(table)


def test_a_folder_of_annotations_finds_its_audio(tmp_path):
    for site in ("north", "south"):
        silence(tmp_path / f"audio/{site}/night.wav")
        save(tmp_path / f"labels/{site}/night.txt", f"1\t2\t{site}\n1\t2\towl\n")
    save(tmp_path / "labels/README.txt", "Two sites.\n")
    corpus = read_corpus(tmp_path / "labels")
    assert corpus.labels() == ["north", "owl", "south", "owl"]
    assert [each.path.parent.name for each in corpus.recordings] == ["north", "north", "south", "south"]
    (tmp_path / "audio").rename(tmp_path / "disk")
    with pytest.raises(FileError, match="--audio FOLDER"):
        read_corpus(tmp_path / "labels")
    assert len(read_corpus(tmp_path / "labels", audio=tmp_path / "disk").recordings) == 4


def test_only_an_empty_annotation_file_says_that_nothing_happens(tmp_path, said):
    for name, labels in {"a": "1\t1\tclick\n", "b": "", "c": "these are its words\n", "d": None}.items():
        silence(tmp_path / f"site/{name}.wav")
        if labels is not None:
            save(tmp_path / f"site/{name}.txt", labels)
    expected = [("a.wav", 1, 1.1, "click"), ("b.wav", 0, None, "")]
    assert stretches(tmp_path, annotations=True) == expected
    assert "c.wav and 1 more" in said[-1]
    table = save(tmp_path / "list.csv", "path,fold\nsite/a.wav,3\n")
    assert stretches(table, annotations=True) == expected[:1]
    assert read_corpus(table, annotations=True).column("fold") == ["3"]
    assert stretches(tmp_path / "site/a.txt", tmp_path / "site", annotations=True) == expected
    assert stretches(tmp_path / "site/d.wav", annotations=True) == [("d.wav", 0, None, "")]
    assert "No label and no annotation file" in said[-1]
    save(tmp_path / "site/d.txt", "1\t2\t\n")
    assert stretches(tmp_path / "site/d.wav", annotations=True) == [("d.wav", 1, 2, "event")]


@given(
    st.sampled_from(["txt", "TextGrid", "ctm", "rttm", "selections.txt"]),
    st.integers(0, 600),
    st.text(max_size=3),
)
def test_a_damaged_annotation_file_gives_stretches_or_a_message(tmp_path_factory, ending, place, inserted):
    clip = Recording(silence(tmp_path_factory.mktemp("any") / "night.wav"))
    path = write(clip.path.with_name(f"night.{ending}"), [(clip, [Segment(*each) for each in TWO])])
    text = path.read_text()
    save(path, text[: place % len(text)] + inserted + text[place % len(text) + 4 :])
    try:
        assert all(end is None or 0 <= start < end for _, start, end, _ in stretches(path))
    except FileError as error:
        assert error.path == str(path)
