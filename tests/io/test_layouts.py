import datetime as dt
import struct

import av
import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text
from small_files import save, silence, stretches

from audiolect import FileError, read_corpus
from audiolect.io import recorded_times, stream_audio
from audiolect.io.tables.timecodes import timecode_seconds

TWO = [("a.wav", 0, 5, "rain"), ("a.wav", 5, 9.5, "owl")]


@pytest.mark.parametrize(
    ("headers", "first", "second"),
    [
        ("filename,onset,offset,event_label", "0,5", "5,9.5"),
        ("audio_filepath,offset,duration,label", "0,5", "5,4.5"),
        ("file,Start (s),End (s),Common name", "0,5", "5,9.5"),
        ("audio_file,start_time,end_time,annotation", "0,5", "5,9.5"),
        ("Audiofilename,Starttime,Endtime,class", "0,5", "5,9.5"),
        ("path,start,stop,label", ",5 sec", "0m5s,0:09.5"),
        ("path,start,Duration,label", "0,5", "5,4.5"),
        ("path,begin_ms,end_ms,label", "0,5000", "5000,9500"),
        ("path,In,Out,label", "0:00,0:05", "0:05,0:09.5"),
        ("path,fps,TC In,TC Out,label", "24,00:00:00:00,00:00:05:00", "24,00:00:05:00,00:00:09:12"),
    ],
)
def test_times_under_other_names(tmp_path, said, headers, first, second):
    silence(tmp_path / "a.wav")
    assert stretches(save(tmp_path / "t.csv", f"{headers}\na.wav,{first},rain\na.wav,{second},owl\n")) == TWO
    assert not said


@pytest.mark.parametrize(
    ("headers", "cells", "message"),
    [
        ("duration", "10.0", None),
        ("start_year,end_year", "1990,1995", None),
        ("duration", "3", "'duration' does not cut"),
        ("onset", "3", "'onset' does not cut"),
        ("start_sample,end_sample", "100,200", "'start_sample' does not cut"),
        ("from,to", "1990,1995", "'from' does not cut"),
        ("start_time,end_time", "2024-05-02 19:30,2024-05-02 20:00", "'start_time' does not cut"),
        ("start_time,end_time", "19:30,20:00", "not times in these files"),
        ("start,end", "30,40", "not times in these files"),
    ],
)
def test_other_times_do_not_cut(tmp_path, said, headers, cells, message):
    silence(tmp_path / "a.wav")
    assert stretches(save(tmp_path / "t.csv", f"path,{headers}\na.wav,{cells}\n")) == [("a.wav", 0, None, "")]
    assert message in said[0] if message else not said


def test_an_end_far_past_the_files_gets_a_message(tmp_path, said):
    rows = [
        f"{silence(tmp_path / f'{number}.wav').name},0,{95 if number == 70 else 10.4}" for number in range(99)
    ]
    read_corpus(save(tmp_path / "t.csv", "\n".join(["path,start,end", *rows])))
    assert len(said) == 1
    assert "row 72 ends at 95 s, far past the end of" in said[0]


def test_timecodes_count_from_the_recordings_own(tmp_path):
    with av.open(tmp_path / "a.mov", "w") as container:
        container.metadata["timecode"] = "10:00:00:00"
        video = container.add_stream("mpeg4", 30, width=16, height=16)
        for _ in range(90):
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")))
        container.mux(video.encode(None))
    for hour in ("10", "00"):
        listed = save(tmp_path / "t.csv", f"path,start,end\na.mov,{hour}:00:01:15,{hour}:00:02:06\n")
        assert stretches(listed) == [("a.mov", 1.5, 2.2, "")]
    assert timecode_seconds("01:00:00:00", 30 / 1.001) == pytest.approx(3603.6)
    assert timecode_seconds("01:00:00;00", 30 / 1.001) == pytest.approx(3599.9964)


@pytest.mark.parametrize(
    ("listing", "content", "audio", "label"),
    [
        ("meta/esc50.csv", "filename,fold,target,category\n1-0-A-0.wav,1,0,dog", "audio/1-0-A-0.wav", "dog"),
        (
            "metadata/UrbanSound8K.csv",
            "slice_file_name,fsID,start,end,salience,fold,classID,class\n7-3-0-1.wav,7,0.5,4.5,1,5,3,dog",
            "audio/fold5/7-3-0-1.wav",
            "dog",
        ),
        ("FSD50K.ground_truth/dev.csv", 'fname,labels\n64,"Dog,Bark"', "FSD50K.dev_audio/64.wav", "Dog;Bark"),
        (
            "metadata/train/weak.tsv",
            "filename\tevent_labels\nY1.wav\tDog,Cat",
            "audio/train/weak/Y1.wav",
            "Dog;Cat",
        ),
        ("evaluation_setup/fold1.csv", "filename\tscene_label\naudio/b.wav\tbus", "audio/b.wav", "bus"),
        ("test.tsv", "client_id\tpath\tsentence\nc\tcv_1.mp3\tHello", "clips/cv_1.mp3", ""),
        ("t.csv", "file,start_time,end_time,dog,cat,owl\na.wav,,,1,0,1", "a.wav", "dog;owl"),
    ],
)
def test_published_layouts_work_as_they_come(tmp_path, monkeypatch, listing, content, audio, label):
    silence(tmp_path / audio)
    silence(tmp_path / "audio/validation/Y1.wav")
    monkeypatch.chdir(save(tmp_path / listing, content).parent)
    for typed in (tmp_path / listing, listing.rpartition("/")[2]):
        [found] = read_corpus(typed).recordings
        assert found.path.samefile(tmp_path / audio)
        assert (found.start, found.end, found.columns.get("label", "")) == (0, None, label)


def test_errors_name_the_option_that_mends_them(tmp_path):
    listed, audio = save(tmp_path / "t.csv", "take,label\nold/a,x\n"), silence(tmp_path / "sounds/new/a.wav")
    with pytest.raises(FileError, match="--path COLUMN"):
        read_corpus(listed)
    with pytest.raises(FileError, match="--audio FOLDER"):
        next(stream_audio(read_corpus(listed, path="Take").recordings[0], 2_000))
    assert read_corpus(listed, path="take", audio=tmp_path / "sounds").recordings[0].path == audio
    silence(tmp_path / "sounds/other/a.wav")
    with pytest.raises(FileError, match=r"could be .*new.* or .*other"):
        read_corpus(listed, path="take", audio=tmp_path / "sounds")


def write_xlsx(path, shown):
    book = openpyxl.Workbook()
    book.active.append(["path", "start", "end", "label", "date"])
    book.active.append(["a.wav", dt.time(0, 0), dt.time(0, 5), 7, 45414])
    book.active.append([None, dt.time(0, 5), dt.time(1, 30), None, 45415])
    for cell in ("B2", "B3", "C2", "C3"):
        book.active[cell].number_format = shown
    book.active["D2"].number_format = "000"
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("D2:D3")
    book.save(path)
    return path


def write_ods(path, shown):
    def cell(words, **attributes):
        made = table.TableCell(**{"valuetype": "string", **attributes})
        made.addElement(text.P(text=words))
        return made

    def clock(hours, minutes):
        words = f"{hours:02}:{minutes:02}" + ":00" * ("s" in shown)
        return cell(words, valuetype="time", timevalue=f"PT{hours:02}H{minutes:02}M00S")

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Clips")
    seven, covered = cell("007", valuetype="float", value=7, numberrowsspanned=2), table.CoveredTableCell
    for cells in [
        map(cell, ["path", "start", "end", "label", "date"]),
        [cell("a.wav", numberrowsspanned=2), clock(0, 0), clock(0, 5), seven, cell("45414")],
        [covered(), clock(0, 5), clock(1, 30), covered(), cell("45415")],
    ]:
        sheet.addElement(row := table.TableRow())
        for each in cells:
            row.addElement(each)
    book.spreadsheet.addElement(sheet)
    book.save(str(path))
    return path


@pytest.mark.parametrize(("name", "write"), [("t.xlsx", write_xlsx), ("t.ods", write_ods)])
@pytest.mark.parametrize(("shown", "unit"), [("h:mm", 1), ("h:mm:ss", 60)])
def test_a_workbook_is_read_as_it_is_shown(tmp_path, name, write, shown, unit):
    path = write(tmp_path / name, shown)
    assert stretches(path) == [("a.wav", 0, 5 * unit, "007"), ("a.wav", 5 * unit, 90 * unit, "007")]
    assert read_corpus(path).column("date") == ["2024-05-02", "2024-05-03"]


def test_a_formulas_error_is_not_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["path", "start"])
    book.active.append(["a.wav", "#DIV/0!"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(FileError, match="row 2 has '#DIV/0!'"):
        read_corpus(tmp_path / "t.xlsx")


def test_xls_has_merged_cells_and_dates_but_no_formats(tmp_path):
    def write(end):
        book = xlwt.Workbook()
        sheet = book.add_sheet("Clips")
        for column, header in enumerate(["path", "end", "label", "day"]):
            sheet.write(0, column, header)
        for row in (1, 2):
            sheet.write(row, 0, f"{row}.wav")
            sheet.write(row, 1, end, xlwt.easyxf(num_format_str="h:mm:ss"))
            sheet.write(row, 3, dt.date(2024, 5, 2), xlwt.easyxf(num_format_str="dd/mm/yyyy"))
        sheet.write_merge(1, 2, 2, 2, "owl")
        book.save(tmp_path / "t.xls")
        return tmp_path / "t.xls"

    assert stretches(write(dt.time(0, 1, 30))) == [("1.wav", 0, 90, "owl"), ("2.wav", 0, 90, "owl")]
    assert read_corpus(tmp_path / "t.xls").column("day") == ["2024-05-02"] * 2
    with pytest.raises(FileError, match="01:30 is ambiguous"):
        read_corpus(write(dt.time(1, 30)))


@pytest.mark.parametrize(
    ("name", "chunk", "content"),
    [
        ("20240502_050000.WAV", b"JUNK", b""),
        ("S4A09154_0_20240502$050000_123.wav", b"JUNK", b""),
        ("pond 2024-05-02T05-00-00Z.flac", b"JUNK", b""),
        ("a.wav", b"bext", bytes(320) + b"2024:05:0205.00.00" + bytes(264)),
        ("a.wav", b"guan", b"GUANO|Version: 1.0\nTimestamp: 2024-05-02T05:00:00.5+02:00\n"),
        ("a.wav", b"LIST", b"INFOICMT\x26\0\0\0Recorded at 05:00:00 02/05/2024 (UTC)\0"),
    ],
)
def test_a_recorder_tells_when_it_began(tmp_path, name, chunk, content):
    path = silence(tmp_path / name)
    path.write_bytes(path.read_bytes() + chunk + struct.pack("<I", len(content)) + content)
    silence(tmp_path / "z_20241302_050000_20240502_0001.wav")
    corpus = read_corpus(tmp_path)
    assert corpus.column("recorded") == ["2024-05-02T05:00:00", ""]
    assert recorded_times(corpus.recordings) == [dt.datetime(2024, 5, 2, 5), None]
    assert read_corpus(save(tmp_path / "t.csv", f"path,recorded\n{name},May\n")).column("recorded") == ["May"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("audio/a.wav\t0.0\t5\train\naudio/a.wav\t5\t9.5\towl\n", TWO),
        ("audio/a.wav\tpark\t0\t5\train\tmixture\ta\naudio/a.wav\tpark\t5\t9.5\towl\tmixture\ta\n", TWO),
        ("audio/b.wav\naudio/a.wav\t0\t5\train\n", [("b.wav", 0, None, ""), TWO[0]]),
        ("audio/a.wav\tbus\ta001\n", [("a.wav", 0, None, "bus")]),
        ("audio/a.wav\n\naudio/b.wav\n", [("a.wav", 0, None, ""), ("b.wav", 0, None, "")]),
    ],
)
def test_dcase_lists_without_a_header(tmp_path, content, expected):
    silence(tmp_path / "audio/a.wav")
    assert stretches(save(tmp_path / "meta.txt", content)) == expected


def test_a_lone_number_without_a_header_is_not_guessed_at(tmp_path):
    with pytest.raises(FileError, match="has no 'path' column"):
        read_corpus(save(tmp_path / "meta.txt", "a.wav\t5\train\n"))


def test_a_data_sets_folder_names_its_table(tmp_path, said):
    silence(tmp_path / "audio/1-0-A-0.wav")
    listed = save(tmp_path / "meta/esc50.csv", "filename,category\n1-0-A-0.wav,dog\n")
    assert read_corpus(tmp_path).labels() == ["audio"]
    assert said == [
        f"{tmp_path} is read as a plain folder. For its labels and columns, give a table: {listed}"
    ]
    with pytest.raises(FileError, match=r"give a table: .*esc50\.csv"):
        read_corpus(tmp_path / "meta")
    silence(tmp_path / "dog/a.wav")
    read_corpus(tmp_path)
    assert len(said) == 1
