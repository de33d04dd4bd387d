// Sorts and filters tables, and filters the list of kernels.

// A table with more rows than these gets a filter, and a box of its own to scroll in.
const [FILTERED_ROWS, LONG_ROWS] = [5, 12];
const UNITS = { ns: 1, µs: 1e3, us: 1e3, ms: 1e6, s: 1e9, k: 1e3, M: 1e6, G: 1e9, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Shows the items that have every word, and says how many those are.
function filterBy(input, status, items, noun, textOf) {
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const item of items) item.hidden = !words.every((word) => textOf(item).toLowerCase().includes(word));
    const shown = items.filter((item) => !item.hidden).length;
    status.textContent = !words.length ? "" : shown ? `${shown} of ${items.length} ${noun}s` : `No ${noun} matches.`;
  });
}

// A cell without a number counts as less than any that has one.
function numberIn(text) {
  const [, sign, digits, unit] = text.replaceAll(",", "").match(/([<>]?)(-?[\d.]+) ?([a-zA-Zµ]*)/) ?? [];
  const nudge = { "<": 0.999, ">": 1.001 }[sign] ?? 1;
  return digits ? Number(digits) * (UNITS[unit] ?? 1) * nudge : -Number.MAX_VALUE;
}

function cellAt(row, column) {
  let reached = 0;
  return [...row.cells].find((cell) => (reached += cell.colSpan) > column);
}

function sortBy(table, heading) {
  const [isNumber, sorted] = [heading.classList.contains("n"), heading.getAttribute("aria-sort")];
  const descends = sorted ? sorted === "ascending" : isNumber;
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
  const keyed = [...table.tBodies[0].rows].map((row) => [cellAt(row, heading.cellIndex)?.textContent ?? "", row]);
  const compare = isNumber ? (a, b) => numberIn(a) - numberIn(b) : new Intl.Collator("en", { numeric: true }).compare;
  keyed.sort(([a], [b]) => (descends ? compare(b, a) : compare(a, b)));
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function enliven(table) {
  const rows = [...table.tBodies[0].rows];
  table.dataset.live = "";
  if (rows.length < 2) return;
  for (const heading of table.querySelectorAll("th")) {
    heading.append(create("button", { onclick: () => sortBy(table, heading) }, ...heading.childNodes));
  }
  table.parentNode.classList.toggle("long", rows.length > LONG_ROWS);
  if (rows.length <= FILTERED_ROWS) return;
  const input = create("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const status = create("span", { role: "status" });
  table.parentNode.before(create("div", { className: "filter" }, input, status));
  filterBy(input, status, rows, "row", (row) => [...row.cells].map((cell) => cell.textContent).join(" "));
}
