import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect.core.errors import FileError
from audiolect.io import Cue, Recording, read_subtitles, recording_cues, recording_text

CUES = [Cue(1, 2.5, "Le café était fermé & vide"), Cue(61, 62, "1984")]
SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<font color="red">Le café</font> était
<i>fermé</i> & vide

2
00:01:01,000 --> 00:01:02,000
1984
"""
VTT = """WEBVTT

intro
00:01.000 --> 00:02.500 align:start
<v Ann>Le café<00:01.500><c.red> était</c> fermé &amp; vide

NOTE not said

ending
01:01.000 --> 01:02.000
1984
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:01:01.00,0:01:02.00,Default,,0,0,0,,1984
Dialogue: 1,0:01:01.00,0:01:02.00,Default,,0,0,0,,{\blur2}1984
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\i1}Le\hcafé{\i0} était\Nfermé & vide
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
"""
TTML = """<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="http://www.w3.org/ns/ttml#parameter"
 p:frameRate="50" p:tickRate="100"><body><div>
<p begin="100t" end="00:00:02:25">Le <span>café</span> était<br/>fermé &amp; vide</p></div>
<div begin="1m"><p begin="1s" dur="1000ms">1984<metadata>not said</metadata></p></div></body></tt>"""


def save(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return path


@pytest.mark.parametrize("text", [SRT, VTT, ASS, TTML])
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\r\n")]
)
def test_every_format_and_encoding_gives_the_same_cues(tmp_path, text, encoding, line_end):
    assert read_subtitles(save(tmp_path / "a.srt", text.replace("\n", line_end), encoding)) == CUES


@pytest.mark.parametrize(
    ("shown", "said"),
    [(["a", "a", "a\nb", "b", "b\nc", "c\nd"], "a b c d"), (["No.", "No.", "Yes."], "No. No. Yes.")],
)
def test_rolling_lines_count_once_but_true_repeats_stay(tmp_path, shown, said):
    cues = "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(shown))
    assert " ".join(cue.text for cue in read_subtitles(save(tmp_path / "a.vtt", f"WEBVTT\n\n{cues}"))) == said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("just notes", "is not subtitles"),
        ("WEBVTT\n", "has no cue"),
        ("", "has no cue"),
        (TTML[:-9], "damaged"),
        (TTML.replace("1m", "soon"), "not a time"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read_subtitles(save(tmp_path / "a.srt", text))


@given(st.sampled_from([SRT, VTT, ASS, TTML]), st.integers(0, 450), st.integers(0, 20), st.text(max_size=5))
def test_damaged_subtitles_give_ordered_cues_or_a_message(tmp_path_factory, text, place, lost, inserted):
    path = save(tmp_path_factory.mktemp("any") / "a.srt", text[:place] + inserted + text[place + lost :])
    try:
        cues = read_subtitles(path)
        assert all(cue.text and cue.start <= cue.end for cue in cues)
        assert cues == sorted(cues, key=lambda cue: cue.start)
    except FileError as error:
        assert error.path == str(path)


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\n{}\n\nit was\n\n1984\n\nNOTE a\nb\n\nname\n{}\n\nthe end\n",
        "{}\nit was\n1984\n\n{}\nthe end\n",
        "{}\nit was\n1984\n{}\nthe end\n",
        "1\n{}\nit was\n1984\n\n{}\nthe end\n",
        "1\n{}\nit was\n1984\n2\n{}\nthe end\n",
        "1\n\n{}\n\nit was\n\n1984\n\n\n2\n\n{}\n\nthe end\n",
    ],
)
def test_blank_lines_and_missing_numbers_lose_no_words(tmp_path, text):
    path = save(tmp_path / "a.srt", text.format("00:01.000 --> 00:02.000", "00:03.000 --> 00:04.000"))
    assert read_subtitles(path) == [(1, 2, "it was 1984"), (3, 4, "the end")]


SMPTE = 'p:timeBase="smpte" p:frameRate="30" p:frameRateMultiplier="1000 1001"'


@pytest.mark.parametrize(
    ("settings", "start", "body", "cues"),
    [
        (
            "",
            "",
            '<p><span begin="9s" end="12s">a</span> <span begin="1m">b</span></p>',
            [(9, "a"), (60, "b")],
        ),
        ("", "", '<p begin="2s"><span begin="1s">a</span> <span begin="1.4s">b</span></p>', [(3, "a b")]),
        (
            "",
            "",
            '<p begin="0:01:02,5" dur="1">a</p><p begin="1:03" end="64">b</p>',
            [(62.5, "a"), (63, "b")],
        ),
        (SMPTE, "", '<p begin="01:00:00:00" end="01:00:02:00">a</p>', [(3603.6, "a")]),
        (f'{SMPTE} p:dropMode="dropNTSC"', "", '<p begin="01:00:00:00">a</p>', [(3599.9964, "a")]),
        (SMPTE, "01:00:00:00", '<p end="1s">title</p><p begin="01:00:05:00">a</p>', [(5.005, "a")]),
        ("", "10:00:00:00", '<p begin="5s">a</p>', [(5, "a")]),
    ],
)
@pytest.mark.parametrize("namespace", ["ns/ttml", "2006/10/ttaf1"])
def test_ttml_times(tmp_path, namespace, settings, start, body, cues):
    spaces = f'xmlns="http://www.w3.org/{namespace}" xmlns:p="http://www.w3.org/{namespace}#parameter"'
    stated = f'<documentStartOfProgramme xmlns="urn:ebu:tt:metadata">{start}</documentStartOfProgramme>'
    text = f"<tt {spaces} {settings}><head><metadata>{stated}</metadata></head><body><div>{body}</div></body></tt>"
    assert [(cue.start, cue.text) for cue in read_subtitles(save(tmp_path / "a.ttml", text))] == cues


@pytest.mark.parametrize(("stated", "hour"), [(b"01", 1), (b"00", 10), (b"00", 0)])
def test_ebu_stl_beside_a_recording(tmp_path, stated, hour):
    def block(number, second, words, is_comment=False):
        times = [hour, 0, second, 5, hour, 0, second + 1, 0]
        return bytes([0, number, 0, 255, 0, *times, 20, 2, is_comment]) + words.ljust(112, b"\x8f")

    header = (b"850STL25.011000F".ljust(238) + b"00003".ljust(18) + stated + b"000000").ljust(1024)
    blocks = block(1, 2, b"Le caf\xc2e\x8aest l\xc1a"), block(2, 4, b"check this", True), block(3, 6, b"Fin")
    (tmp_path / "a.STL").write_bytes(header + b"".join(blocks))
    assert recording_cues(Recording(tmp_path / "a.mxf")) == [(2.2, 3, "Le café est là"), (6.2, 7, "Fin")]


def test_where_a_recordings_words_come_from(tmp_path):
    for name in ("Talk.en-GB.SRT", "part.2.srt", "film.one.srt", "film.one.mp4"):
        save(tmp_path / name, SRT)
    other = save(tmp_path / "other.vtt", VTT.replace("1984", "other"))
    talk = tmp_path / "talk.wav"
    assert recording_text(Recording(talk)) == "Le café était fermé & vide 1984"
    assert recording_text(Recording(talk, start=2, end=70)) == "1984"
    assert recording_text(Recording(talk, start=61.1, end=61.2)) == "1984"
    assert recording_text(Recording(talk, start=10, end=20)) is None
    assert recording_text(Recording(talk, start=10, subtitles=other)) == "other"
    assert recording_text(Recording(talk, subtitles=other, columns={"text": "typed"})) == "typed"
    assert recording_text(Recording(tmp_path / "part.wav")) is None
    assert recording_text(Recording(tmp_path / "film.wav")) is None
    with pytest.raises(FileError, match="no such file"):
        recording_text(Recording(talk, subtitles=tmp_path / "missing.srt"))


def test_real_subtitles(real_data):
    made = real_data / "formats/made"
    expected = read_subtitles(made / "utf8.srt")
    assert read_subtitles(made / "utf16.srt") == read_subtitles(made / "windows1252.srt") == expected
    rolling = read_subtitles(real_data / "formats/webvtt-py/youtube_dl.vtt")
    assert [cue.text for cue in rolling] == ["yeah", "what", "this will happen is I'm telling"]
