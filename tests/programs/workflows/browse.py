"""Open a report in Firefox, click through its kernels, and print what is on screen as JSON.

Usage: browse.py BROWSER_PREFIX PAGE [SCREENSHOT_FOLDER]
"""

import json
import sys
from pathlib import Path

from firefox import firefox

DESCRIBE = """
const resources = performance.getEntriesByType("resource");
const heat = (row) => parseFloat(row.style.getPropertyValue("--heat"));
return {
  sections: sections().map((section) => section.id),
  text: shown().innerText,
  overflows: document.documentElement.scrollWidth > innerWidth,
  scripts: document.scripts.length,
  links: [...document.links].filter((link) => !link.getAttribute("href").startsWith("#")).length,
  requests: resources.filter((it) => !it.name.startsWith("data:")).length,
  images: all("img").length,
  plots: all(".plot").map((plot) => plot.querySelector("text").textContent),
  hot_lines: all(".source tr").filter(heat).map((row) => row.lastChild.textContent.trim()),
  figures: all("figure").map((figure) => ({
    lanes: all("path", figure).length,
    lines: all(".line", figure).length,
    passes: all(".pass", figure).length,
    conflicts: all(".conflict", figure).length,
  })),
};
"""


def main(prefix: Path, page: Path, screenshots: Path | None = None) -> None:
    """Print the overview and each kernel's view, and how many kernels match a filter."""
    with firefox(prefix) as browser:
        browser.call("/url", {"url": page.resolve().as_uri()})
        views = []
        for number, link in enumerate([None, *browser.find("nav div a")]):
            if link:
                browser.call(f"{link}/click", {})
            views.append(browser.run(DESCRIBE))
            if screenshots:
                browser.screenshot(screenshots / f"{number}.png")
        browser.call(f"{browser.find('nav input')[0]}/value", {"text": "transpose"})
        matches = len(browser.find("nav div a:not([hidden])"))
        print(json.dumps({"views": views, "transposes": matches}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
