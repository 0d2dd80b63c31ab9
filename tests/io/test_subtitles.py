import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect.core.errors import FileError
from audiolect.io import Cue, Recording, read_subtitles, recording_text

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
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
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
    [("just notes", "is not subtitles"), (TTML[:-9], "damaged"), (TTML.replace("1m", "soon"), "not a time")],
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
