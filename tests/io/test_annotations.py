import csv
import wave

import crowsetta
import pytest
from praatio import textgrid

from audiolect import Recording, Segment, UsageError
from audiolect.core.timeline import Detection
from audiolect.io.annotations.writing import AnnotationFiles


def silence(path, seconds=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 2_000, 0, "NONE", ""))
        file.writeframes(bytes(4_000 * seconds))
    return path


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
