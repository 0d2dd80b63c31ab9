"""Labelling and naming in a browser, with all that can go wrong between a page and its server."""

import shutil

from archive_material import MARKUP
from browsers import ENTER, TAB, chromium_only, eventually

from audiolect.archive import Archive

CURRENT = ".asked > a.title"


def typed_labels(folder):
    return sorted(filter(None, Archive(folder).notes.labels.values()))


def give(page, keys, total):
    page.press(keys)
    page.find(".step", f"{total} of 22")


def test_keys_stay_with_their_classes_and_undo_outlasts_the_view_and_a_failure(page, server, folder):
    page.visit("label")
    give(page, f"nzebra{ENTER}", 1)
    give(page, f"nant{ENTER}", 2)
    [title] = page.texts(CURRENT)
    page.reload()
    assert page.texts(CURRENT) == [title]
    give(page, "1", 3)
    page.find(".saved", f"Saved “zebra” for {title}")
    give(page, f"nA{TAB}{ENTER}", 4)
    assert typed_labels(folder) == ["ant", "ant", "zebra", "zebra"]

    page.press("m")
    page.find("h1", "Map")
    page.press("l")
    page.find(".saved", "ant")
    server.stop()
    page.press("z")
    page.find("#notice", "does not answer")
    server.start(folder)
    give(page, "z", 3)
    assert typed_labels(folder) == ["ant", "zebra", "zebra"]


@chromium_only
def test_a_held_key_and_a_double_click_label_one_recording(page, folder):
    page.visit("label")
    give(page, f"nant{ENTER}", 1)
    give(page, "1", 2)
    page.run(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', { key: '1', repeat: true, bubbles: true }))"
    )
    page.run("arguments[0].dispatchEvent(new MouseEvent('click', { detail: 2 }))", page.find("button", "ant"))
    give(page, f"nbee{ENTER}", 3)
    assert typed_labels(folder) == ["ant", "ant", "bee"]


@chromium_only
def test_a_skipped_recording_stays_away_until_it_is_asked_for(page):
    page.visit("label")
    seen = set()
    for _ in range(22):
        eventually(lambda: set(page.texts(CURRENT)) <= seen, False)
        seen.update(page.texts(CURRENT))
        page.press("s")
    page.find("button", "Bring back 22 skipped").click()
    page.find(CURRENT)


@chromium_only
def test_a_page_that_is_out_of_date_is_told_and_writes_nothing(page, server, folder, tmp_path):
    page.visit("label")
    recording = int(page.driver.current_url.split("at=")[1].split("&")[0])
    Archive(folder).notes.set_label(recording, "first")
    page.press(f"nsecond{ENTER}")
    page.find("#notice", "changed to “first” elsewhere")
    assert typed_labels(folder) == ["first"]

    other = shutil.copytree(folder, tmp_path / "radio/other")
    for key, message in (("key", "has been replaced"), ("new", "started again")):
        server.stop()
        server.start(other, key)
        page.press(ENTER)
        page.find("#warnings", message)
    assert typed_labels(other) == ["first"]


@chromium_only
def test_a_name_typed_while_the_server_is_down_says_so_and_is_sent_later(page, server, folder):
    def names():
        return sorted(term.name for term in Archive(folder).notes.terms.values() if term.name)

    page.visit("domains")
    first, second, *_ = page.each(".card input", "each.ariaLabel")
    server.stop()
    page.fill(first, f"Tunes{ENTER}")
    page.find("#warnings", "Not saved yet: “Tunes”")
    server.start(folder)
    page.expect("#warnings, [aria-invalid]", [""])
    assert names() == ["Tunes"]

    server.stop()
    page.fill(second, MARKUP + ENTER)
    page.find("#warnings", MARKUP)
    server.start(folder, "another")
    page.address = server.address
    page.visit("compare")
    assert names() == [MARKUP, "Tunes"]
    page.find(".domain-key", MARKUP)
