"""Open a report in Firefox, click through its kernels, and print what is on screen as JSON.

Usage: browse.py BROWSER_PREFIX PAGE [SCREENSHOT_FOLDER]
"""

import base64
import json
import subprocess
import sys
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

DESCRIBE = """
const shown = [...document.querySelectorAll("section")].filter((it) => it.checkVisibility());
const all = (selector, parent = shown[0]) => [...parent.querySelectorAll(selector)];
const resources = performance.getEntriesByType("resource");
return {
  sections: shown.map((section) => section.id),
  text: shown[0].innerText,
  overflows: document.documentElement.scrollWidth > innerWidth,
  scripts: document.scripts.length,
  links: [...document.links].filter((link) => !link.getAttribute("href").startsWith("#")).length,
  requests: resources.filter((it) => !it.name.startsWith("data:")).length,
  image_widths: all("img").map((image) => image.naturalWidth),
  hot_lines: all(".source tr[style] td:last-child").map((cell) => cell.textContent.trim()),
  figures: all("figure").map((figure) => ({
    lanes: all("path", figure).length,
    lines: all(".line", figure).length,
    banks: all(".bank", figure).map((bank) => Number(bank.dataset.words)),
  })),
};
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

    def describe(self) -> Any:
        after_events = f"setTimeout(() => arguments[0]((() => {{ {DESCRIBE} }})()), 50)"
        return self.call("/execute/async", {"script": after_events, "args": []})


@contextmanager
def firefox(prefix: Path) -> Iterator[Browser]:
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
                "args": ["--headless", "--width=1400", "--height=1000"],
                "prefs": OFFLINE,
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


def main(prefix: Path, page: Path, screenshots: Path | None = None) -> None:
    """Print the overview and each kernel's view, and how many kernels match a filter."""
    with firefox(prefix) as browser:
        browser.call("/url", {"url": page.resolve().as_uri()})
        views = []
        for number, link in enumerate([None, *browser.find("nav div a")]):
            if link:
                browser.call(f"{link}/click", {})
            views.append(browser.describe())
            if screenshots:
                picture = base64.b64decode(browser.call("/moz/screenshot/full"))
                (screenshots / f"{number}.png").write_bytes(picture)
        browser.call(f"{browser.find('nav input')[0]}/value", {"text": "transpose"})
        matches = len(browser.find("nav div a:not([hidden])"))
        print(json.dumps({"views": views, "transposes": matches}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
