"""A headless Firefox, driven through WebDriver."""

import base64
import json
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

TAB, ENTER, ESCAPE, RIGHT = "\ue004", "\ue007", "\ue00c", "\ue014"

# The page's events have run by the time a script sees it.
AFTER_EVENTS = """
const all = (selector, parent = shown()) => [...parent.querySelectorAll(selector)];
const sections = () => all("section", document).filter((it) => it.checkVisibility());
const shown = () => sections()[0];
setTimeout(() => arguments[0]((() => {{ {} }})()), 50);
"""


class Browser:
    """A WebDriver session."""

    def __init__(self, address: str) -> None:
        self.address = address

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.address + path, data, headers, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request) as response:
            return json.load(response)["value"]

    def find(self, selector: str) -> list[str]:
        found = self.call("/elements", {"using": "css selector", "value": selector})
        return [f"/element/{identity}" for element in found for identity in element.values()]

    def run(self, script: str) -> Any:
        """The script can use `all(selector)` on the section that is `shown()`."""
        return self.call("/execute/async", {"script": AFTER_EVENTS.format(script), "args": []})

    def press(self, keys: str) -> None:
        """The keys go to whatever has the focus."""
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("/moz/screenshot/full")))


@contextmanager
def firefox(prefix: Path, width: int = 1400, is_dark: bool = False) -> Iterator[Browser]:
    """Start a headless Firefox that can reach no other machine."""
    command = [str(prefix / "bin/geckodriver"), "--port", "0", "--websocket-port", "0"]
    environment = {
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "PATH": "/usr/bin:/bin",
        "HOME": str(Path.cwd()),
    }
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as driver:
        try:
            assert driver.stdout
            browser = Browser("http://" + driver.stdout.readline().split()[-1])
            options = {
                "binary": str(prefix / "bin/FirefoxApp/firefox"),
                "args": ["--headless", f"--width={width}", "--height=1000"],
                "prefs": OFFLINE | {"ui.systemUsesDarkTheme": int(is_dark)},
            }
            wanted = {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}
            browser.address += "/session/" + browser.call("/session", wanted)["sessionId"]
            try:
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
            driver.communicate()
