"""Use a report by keyboard, in a narrow dark window and a wide light one.

Fails at the first thing that does not work, and otherwise prints what it could try as JSON.

Usage: use_page.py BROWSER_PREFIX PAGE [SCREENSHOT_FOLDER]
"""

import json
import sys
from collections import Counter
from pathlib import Path

from firefox import ENTER, ESCAPE, RIGHT, TAB, Browser, firefox

MEASURE = """
const size = (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
const upright = all("svg text:not([transform])");
const wide = (it) => it.getBoundingClientRect().width;
const sum = (figure) =>
  all(".conflict", figure).reduce((sum, pass) => sum + Number(pass.parentNode.dataset.times), 0);
return {
  overflows: [document.documentElement, ...all(".scroll")]
    .some((it) => it.scrollWidth > it.clientWidth),
  label: Math.min(99, ...upright.map(size)),
  cell: Math.min(999, ...all("table:not(.source) td:not(.n)").map(wide)),
  source: Math.min(999, ...all(".source tr:not(.gap) td:last-child").map(wide)),
  banks: all("figure[data-groups]").map((it) => [sum(it), all("figcaption", it)[0].textContent]),
};
"""


def tab_to(browser: Browser, selector: str) -> None:
    """Press Tab until the focus is on such an element."""
    for _ in range(300):
        browser.press(TAB)
        script = f"return document.activeElement.matches({json.dumps(selector)})"
        if browser.call("/execute/sync", {"script": script, "args": []}):
            return
    raise AssertionError(f"the keyboard does not reach {selector}")


def open_section(browser: Browser, url: str, section: str) -> None:
    browser.call("/url", {"url": f"{url}#{section}"})
    tab_to_start = 'document.querySelector(".skip").focus(); return shown().id'
    assert browser.run(tab_to_start) == section
    browser.press(ENTER)


def filter_kernels(browser: Browser) -> None:
    names = browser.run('return all("nav div a", document).map((it) => it.textContent)')
    assert len(set(names)) == len(names), "two kernels read alike in the list"
    word = names[0].split("<")[0].split("(")[0].split()[0]
    state = 'return [all("nav div a", document).filter((it) => it.checkVisibility()).length, '
    state += 'all("nav [role=status]", document)[0].textContent]'
    browser.press(f"/{word.upper()} ")
    found, status = browser.run(state)
    assert 0 < found < len(names) and status == f"{found} of {len(names)} kernels", status
    tab_to(browser, "nav div a")
    browser.press(ENTER)
    assert browser.run("return shown().id") == "k1"
    browser.press("/ no such kernel")
    assert browser.run(state) == [0, "No kernel matches."]
    browser.call("/refresh", {})


def sort_and_filter_rows(browser: Browser) -> None:
    tab_to(browser, ".filter input")
    browser.press("no such row")
    state = """const rows = all("tbody tr", all(".filter + * table")[0]);
      return [rows.filter((it) => it.checkVisibility()).length, rows.length]"""
    assert browser.run(state)[0] == 0
    assert browser.run('return all(".filter span")[0].textContent') == "No row matches."
    browser.press("\ue003" * len("no such row"))
    visible, rows = browser.run(state)
    assert visible == rows

    tab_to(browser, "th.n + th.n button")
    column = "document.activeElement.parentNode.cellIndex"
    table = 'document.activeElement.closest("table")'
    cells = f'return all("tbody tr", {table}).map((row) => row.cells[{column}].textContent)'
    for descends in (True, False):
        browser.press(ENTER)
        texts = browser.run(cells)
        numbers = [figure(text) for text in texts]
        assert numbers == sorted(numbers, reverse=descends) and len(set(numbers)) > 1, texts


def figure(text: str) -> float:
    """A cell's number, with a time in nanoseconds."""
    number, _, unit = text.replace(",", "").strip("<>~%").partition(" ")
    if number == "–":
        return -1
    return float(number) * {"µs": 1e3, "ms": 1e6, "s": 1e9}.get(unit, 1)


def switch_colours(browser: Browser) -> None:
    state = """return [all(".legend span")[0].textContent,
      all(".source tr").map((row) => getComputedStyle(row).backgroundColor)]"""
    legend, colours = browser.run(state)
    tab_to(browser, ".switch input")
    browser.press(RIGHT)
    next_legend, next_colours = browser.run(state)
    assert legend != next_legend and colours != next_colours and len(set(next_colours)) > 1


def read_a_lane(browser: Browser) -> None:
    tab_to(browser, "figure svg")
    browser.press(RIGHT * 2)
    said = browser.run('return all("output")[0].textContent')
    assert said.startswith("Lane 1: "), said


def enlarge_a_plot(browser: Browser) -> None:
    tab_to(browser, ".plot")
    small = browser.run("return document.activeElement.firstChild.clientWidth")
    browser.press(ENTER)
    assert browser.run('return all("dialog svg", document)[0].clientWidth') > 1.5 * small
    browser.press(ESCAPE)
    assert browser.run('return document.activeElement.matches("section .plot")')


def use(browser: Browser, url: str, screenshots: Path | None, name: str) -> Counter[str]:
    """Gives how often each thing was tried."""
    tried: Counter[str] = Counter()
    browser.call("/url", {"url": url})
    filter_kernels(browser)
    open_section(browser, url, "overview")
    sort_and_filter_rows(browser)
    for selector, action in (
        (".switch label + label", switch_colours),
        ("figure", read_a_lane),
        (".plots:not(.large)", enlarge_a_plot),
    ):
        script = f'return document.querySelector("section:has({selector})")?.id'
        if section := browser.run(script):
            open_section(browser, url, section)
            action(browser)
            tried[action.__name__] += 1

    for section in browser.run('return all("section", document).map((it) => it.id)'):
        browser.call("/url", {"url": f"{url}#{section}"})
        seen = browser.run(MEASURE)
        if screenshots:
            browser.screenshot(screenshots / f"{name}-{section}.png")
        assert not seen["overflows"], section
        assert seen["label"] >= 10 and seen["cell"] >= 150 and seen["source"] >= 400, seen
        for drawn, caption in seen["banks"]:
            assert caption.startswith(f"One execution, with {drawn} conflict"), (drawn, caption)
            tried["bank_pictures"] += 1
    if folded := browser.run('return document.querySelector("details article[id]")?.id'):
        browser.call("/url", {"url": f"{url}#{folded}"})
        assert browser.run(f'return document.getElementById("{folded}").checkVisibility()')
        tried["link_to_a_folded_finding"] += 1
    browser.call("/url", {"url": f"{url}#coverage"})
    assert browser.run('return document.querySelector("#coverage").checkVisibility()')
    return tried


def main(prefix: Path, page: Path, screenshots: Path | None = None) -> None:
    tried = {}
    for width, is_dark in ((900, True), (1400, False)):
        with firefox(prefix, width, is_dark) as browser:
            tried[width] = use(browser, page.resolve().as_uri(), screenshots, str(width))
            ground = browser.run("return getComputedStyle(document.body).backgroundColor")
            assert browser.run("return innerWidth") == width
            assert (ground != "rgb(255, 255, 255)") == is_dark
    print(json.dumps(tried))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
