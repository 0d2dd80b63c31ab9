"""Headless Chromium and Firefox through WebDriver, and an explorer for them that can be stopped and started."""

import os
import shutil
import socket
import threading
import time

import pytest

from audiolect.archive import Archive

PROGRAMS = {
    "chromium": [("chromium", "chromium-browser", "google-chrome"), ("chromedriver",)],
    "firefox": [("firefox-esr", "firefox"), ("geckodriver",)],
}
# Neither browser may look anything up or call home.
CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--mute-audio"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--autoplay-policy=no-user-gesture-required",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "media.autoplay.default": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}
CATCH_FAULTS = """
window.faults ??= (() => {
  const faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));
  addEventListener("unhandledrejection", (event) => event.defaultPrevented || faults.push(event.reason.stack));
  return faults;
})();
"""


def open_browser(name):
    webdriver = pytest.importorskip("selenium.webdriver", reason="the browser tests need the extra dev")
    program, driver = (next(filter(None, map(shutil.which, names)), None) for names in PROGRAMS[name])
    if not (program and driver):
        pytest.skip(f"{name} or its WebDriver is not on the PATH")
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = program
    for flag in CHROMIUM_FLAGS if name == "chromium" else ["--headless"]:
        options.add_argument(flag)
    if name == "chromium":
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    for preference in FIREFOX_PREFERENCES.items():
        options.set_preference(*preference)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def eventually(read, wanted=True, seconds=60):
    """Waits until `read()` gives `wanted`."""
    deadline = time.monotonic() + seconds
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == wanted, f"{found!r} is not {wanted!r}"


class Page:
    """Elements are named by CSS selectors."""

    def __init__(self, driver, address=""):
        self.driver, self.address = driver, address

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def visit(self, view):
        self.driver.get("about:blank")
        self.driver.get(f"{self.address}#/{view}")
        self.settle()

    def reload(self):
        self.check()
        time.sleep(0.3)  # The address follows a view within 150 ms, which is quicker than a person reloads.
        self.driver.refresh()
        self.settle()

    def settle(self):
        self.run(CATCH_FAULTS)
        self.mute()
        self.find("main:not([aria-busy]) :is(h1, .empty)")

    def mute(self):
        """Firefox plays nothing else on a machine that has no sound card."""
        self.each("audio", "each.muted = true")

    def check(self):
        assert self.run("return window.faults ?? []") == []

    def find(self, selector, text=""):
        script = "return [...document.querySelectorAll(arguments[0])].find((e) => e.textContent.includes(arguments[1]))"
        eventually(
            lambda: (selector, text) if self.run(script, selector, text) else self.texts("body"),
            (selector, text),
        )
        return self.run(script, selector, text)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((each) => {expression})"
        return self.run(script, selector)

    def texts(self, selector):
        return self.each(selector, "each.textContent")

    def expect(self, selector, wanted, expression="each.textContent"):
        eventually(lambda: self.each(selector, expression), wanted)

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)

    def press(self, keys):
        self.actions().send_keys(keys).perform()

    def fill(self, name, text):
        field = self.find(f'input[aria-label="{name}"]')
        self.run("arguments[0].focus(); arguments[0].select()", field)
        self.press(text)

    def choose(self, name, value):
        self.find(f'select:is([name="{name}"], [aria-label="{name}"]) option[value="{value}"]').click()

    def drag(self, selector, first, last):
        """From one share of an element's width to another."""
        element = self.find(selector)
        x, y = (round((share - 0.5) * element.size["width"]) for share in (first, last))
        self.actions().move_to_element_with_offset(element, x, 0).click_and_hold().move_by_offset(
            y - x, 0
        ).release().perform()


class Server:
    """`start` after `stop` takes the same port."""

    def __init__(self, folder):
        self.port = 0
        self.start(folder)

    def start(self, folder, key="key"):
        import uvicorn

        from audiolect.web.app import make_app
        from audiolect.web.session import Session

        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/{key}/"
        app = make_app(Session(Archive(folder), jobs=1), key)
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        )
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


ENTER, TAB, ESCAPE, LEFT, RIGHT = "\ue007", "\ue004", "\ue00c", "\ue012", "\ue014"
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
