"""The explorer in headless Chromium, against `audiolect serve` on a free port."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from archive_material import MARKUP

from audiolect.archive import Archive
from audiolect.archive.indexing import index

playwright = pytest.importorskip(
    "playwright.sync_api", reason="the browser tests need Playwright, from the extra dev"
)
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("AUDIOLECT_CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        pytest.skip("Chromium is not on the PATH, and AUDIOLECT_CHROMIUM does not name it")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def folder(radio, sounds_model, tmp_path_factory):
    copy = shutil.copytree(radio, tmp_path_factory.mktemp("browser") / "radio")
    index(copy / "radio.csv", copy / "index", model=sounds_model, jobs=1)
    return copy / "index"


@pytest.fixture(scope="module")
def address(folder):
    command = [sys.executable, "-m", "audiolect", "serve", folder, "--port", "0", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            found = server.stdout.readline().strip()
            assert found.startswith("http://127.0.0.1:")
            yield found
        finally:
            server.terminate()


@pytest.fixture
def page(browser, address):
    """Fails on any script error, and on any request that leaves the server."""
    context, faults = browser.new_context(base_url=address), []
    opened = context.new_page()
    opened.on("pageerror", faults.append)
    opened.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    opened.on("request", lambda request: address not in request.url and faults.append(request.url))
    yield opened
    context.close()
    assert not faults


def visit(page, view, heading):
    page.goto(f"./#/{view}")
    expect(page.locator("h1")).to_have_text(heading)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_every_view_is_a_key_away(page):
    visit(page, "map", "Map")
    for key, heading in zip(
        "ducrlm/", ("Domains", "Units", "Compare", "Repeats", "Label", "Map", "Search"), strict=True
    ):
        press(page, key)
        expect(page.locator("h1")).to_have_text(heading)
        expect(page.locator("main :is(.tile, .bar, canvas)").first).to_be_visible()
    press(page, "Escape", "?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_the_map_is_coloured_walked_and_opened_from_the_keyboard(page):
    visit(page, "map", "Map")
    page.get_by_label("Colour by").select_option("genre")
    expect(page.locator(".legend")).to_contain_text(MARKUP)
    page.locator("canvas").focus()
    press(page, "ArrowLeft", "+")
    expect(page.locator(".chosen a.title")).to_be_visible()
    title = page.locator(".chosen a.title").inner_text()
    press(page, " ")
    expect(page.locator(".chosen .tile")).to_have_attribute("aria-pressed", "true")
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text(title)


def test_a_selected_stretch_finds_the_jingle(page):
    visit(page, "recording/1", "talk-0.wav")
    expect(page.locator(".names .lane")).to_have_text(["domains", "units", "events", "subtitles"])
    expect(page.locator(".spectrogram")).to_have_js_property("naturalHeight", 160)
    press(page, "ArrowRight", "ArrowRight", "[", "ArrowRight", "ArrowRight", "ArrowRight", "]")
    expect(page.locator(".hint")).to_have_text("Selected 0:02.0 – 0:05.0")
    box = page.locator(".tracks").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 2.5 / 14, box["y"] + 99)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 4.5 / 14, box["y"] + 99, steps=3)
    page.mouse.up()
    expect(page.locator(".hint")).to_have_text("Selected 0:02.5 – 0:04.5")
    press(page, "f")
    expect(page.locator(".result:has(.badge.same)")).to_have_count(2)


def test_a_format_that_browsers_lack_plays_from_where_it_was_sought(page):
    visit(page, "search?where=path~wma", "Search")
    page.get_by_role("link", name="song.wma").click()
    expect(page.locator("h1")).to_have_text("song.wma")
    expect(page.locator("#sound")).to_have_js_property("readyState", 4)
    press(page, *["ArrowRight"] * 5, " ")
    expect(page.locator("#sound")).to_have_js_property("ended", True)
    assert page.locator("#sound").evaluate("audio => audio.played.start(0)") == pytest.approx(5, abs=0.1)


def test_playing_goes_on_past_the_first_reply(page):
    visit(page, "recording/1", "talk-0.wav")
    page.locator("#sound").evaluate("audio => audio.playbackRate = 12")
    press(page, " ")
    expect(page.locator(".now")).to_have_text("0:14.0 / 0:14.0")


def test_words_conditions_and_files_are_searched_for(page, folder):
    visit(page, "search", "Search")
    page.get_by_label("Words").fill(MARKUP)
    press(page, "Enter")
    expect(page.locator(".result q")).to_have_text(MARKUP)
    assert page.locator("img[onerror]").count() == 0
    page.locator("input[type=file]").set_input_files(folder.parent / "jingle.wav")
    expect(page.locator(".badge.same")).to_have_count(3)
    page.get_by_label("Column").select_option("year")
    page.get_by_label("Value").fill("1995")
    press(page, "Enter")
    expect(page.locator(".result:has(.badge.same) .title")).to_have_text(["talk-1.wav"])


def test_a_name_outlasts_a_failed_save_and_shows_everywhere(page, folder):
    visit(page, "domains", "Domains")
    page.route("**/name", lambda route: route.abort())
    page.locator(".card input").first.fill(MARKUP)
    press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("does not answer")
    page.reload()
    page.unroute("**/name")
    expect(page.locator(".card input").first).to_have_value(MARKUP)
    page.locator(".card input").first.press("Enter")
    expect(page.locator("#notice")).to_have_text("Saved")
    assert MARKUP in [term.name for term in Archive(folder).notes.terms.values()]
    press(page, "Escape", "c")
    expect(page.locator(".domain-key")).to_contain_text(MARKUP)
    page.get_by_role("link", name="talk").click()
    expect(page.locator(".bar-row a")).to_have_count(3)


def test_the_labelling_loop_works_from_the_keyboard(page, folder):
    visit(page, "label", "Label")
    for done, keys in enumerate((["n", "a", "Enter"], ["n", "b", "Enter"], ["1"], ["s", "2"]), 1):
        press(page, *keys)
        expect(page.locator(".step").first).to_contain_text(f"{done} of 21")
    press(page, "z")
    expect(page.locator(".tally li")).to_have_text(["a2", "b1"])
    press(page, "t")
    expect(page.get_by_text("Learned 2 classes from 3 recordings")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Accept “[ab]”"))).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Table").press("Enter")
    assert download.value.path().read_text().count(",typed,") == 3
    assert sorted(Archive(folder).notes.labels.values()) == ["", "a", "a", "b"]
