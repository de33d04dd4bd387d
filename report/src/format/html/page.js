"use strict";
// Draws each finding's lanes from the offsets in its <figure>, and filters the list of kernels.

const [LEFT, WIDTH, LANE_TOP, LANE_HEIGHT, TARGET_TOP] = [50, 896, 16, 12, 84];

function add(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return element;
}

// Each of the two draws what the lanes reach, and gives its height and where an offset lies in it.
function drawLines(svg, offsets, bytes, lineBytes) {
  const lineOf = (offset) => Math.floor(offset / lineBytes);
  const span = (offset) => Array.from({ length: lineOf(offset + bytes - 1) - lineOf(offset) + 1 }, (_, i) => lineOf(offset) + i);
  const lines = [...new Set(offsets.flatMap(span))].sort((a, b) => a - b);
  const step = WIDTH / lines.length;
  const width = step - Math.min(4, step / 5);
  const start = (line) => LEFT + lines.indexOf(line) * step;
  const x = (line, offset) => start(line) + Math.min(1, Math.max(0, offset / lineBytes - line)) * width;
  const labelEvery = Math.ceil(lines.length / 16);
  lines.forEach((line, index) => {
    add(svg, "rect", { class: "line", x: start(line), y: TARGET_TOP, width, height: 22, rx: 2 });
    if (index % labelEvery === 0) add(svg, "text", { x: start(line) + width / 2, y: TARGET_TOP + 36 }, `+${line}`);
  });
  for (const offset of new Set(offsets)) {
    for (const line of span(offset)) {
      const used = Math.max(1, x(line, offset + bytes) - x(line, offset));
      add(svg, "rect", { class: "used", x: x(line, offset), y: TARGET_TOP, width: used, height: 22 });
    }
  }
  return {
    label: "lines",
    height: 42,
    locate: (offset) => [x(lineOf(offset), offset + bytes / 2), `byte ${offset % lineBytes} of line +${lineOf(offset)}`],
  };
}

// The memory model has worked out how many passes each bank takes, and which bank each lane starts in.
function drawBanks(svg, passes, bankOfLane) {
  const [step, most] = [WIDTH / passes.length, Math.max(...passes)];
  const slab = Math.min(10, 64 / most);
  passes.forEach((count, bank) => {
    const [x, width] = [LEFT + bank * step, step - 2];
    add(svg, "rect", { class: "bank", "data-words": count, x, y: TARGET_TOP, width, height: 16, rx: 2 });
    add(svg, "text", { x: x + width / 2, y: TARGET_TOP + 12 }, bank);
    for (let turn = 0; turn < count; turn++) {
      add(svg, "rect", { class: "used", x, y: TARGET_TOP + 18 + turn * slab, width, height: slab * 0.75 });
    }
    if (count > 1) add(svg, "text", { x: x + width / 2, y: TARGET_TOP + 30 + count * slab }, count);
  });
  add(svg, "text", { class: "label", x: LEFT - 8, y: TARGET_TOP + 28 }, "words");
  return {
    label: "banks",
    height: 36 + most * slab,
    locate: (offset, lane) => [LEFT + (bankOfLane[lane] + 0.5) * step - 1, `byte ${offset}, bank ${bankOfLane[lane]}`],
  };
}

function draw(figure) {
  const { space, bytes, unit, group, offsets, passes, banks } = figure.dataset;
  const lanes = offsets.split(",").map((text, lane) => ({
    offset: Number(text),
    active: text !== "",
    shown: text !== "" && (BigInt(group) >> BigInt(lane)) % 2n === 1n,
  }));
  const svg = add(figure, "svg", { role: "img", "aria-label": figure.textContent });
  const shown = lanes.filter((lane) => lane.shown).map((lane) => lane.offset);
  const numbers = (list) => list.split(",").map(Number);
  const target =
    space === "lds" ? drawBanks(svg, numbers(passes), numbers(banks)) : drawLines(svg, shown, Number(bytes), Number(unit));
  svg.setAttribute("viewBox", `0 0 ${LEFT + WIDTH} ${TARGET_TOP + target.height}`);
  add(svg, "text", { class: "label", x: LEFT - 8, y: LANE_TOP + 10 }, "lanes");
  add(svg, "text", { class: "label", x: LEFT - 8, y: TARGET_TOP + 13 }, target.label);

  const step = WIDTH / lanes.length;
  lanes.forEach(({ offset, active, shown }, lane) => {
    const [parent, x, y] = [add(svg, "g", {}), LEFT + lane * step, LANE_TOP + LANE_HEIGHT];
    const [from, [to, where]] = [x + step / 2 - 1, target.locate(offset, lane)];
    const look = shown ? "used" : active ? "" : "idle";
    add(parent, "rect", { class: look, x, y: LANE_TOP, width: step - 2, height: LANE_HEIGHT, rx: 2 });
    add(parent, "title", {}, `lane ${lane}: ${active ? where : "inactive"}`);
    if (lane % 8 === 0) add(svg, "text", { x: from, y: LANE_TOP - 4 }, lane);
    const bend = (y + TARGET_TOP) / 2;
    if (shown) add(parent, "path", { d: `M${from} ${y}C${from} ${bend} ${to} ${bend} ${to} ${TARGET_TOP}` });
  });
  figure.prepend(svg);
}

const drawWithin = (parent) => parent.querySelectorAll("figure:not(:has(svg))").forEach(draw);
const links = [...document.querySelectorAll("nav div a")];

function show() {
  // A finding that was left out has no card, and its kernel's section stands in for it.
  const id = location.hash.match(/^#(k\d+)/)?.[1];
  const [section, target] = [id, location.hash.slice(1)].map((id) => id && document.getElementById(id));
  if (section && !target) return location.replace(`#${id}`);
  links.forEach((link) => link.toggleAttribute("aria-current", link.hash === `#${id}`));
  if (!section) return;
  drawWithin(section);
  target.scrollIntoView();
}

addEventListener("hashchange", show);
addEventListener("beforeprint", () => drawWithin(document));
document.querySelector("nav input").addEventListener("input", ({ target }) => {
  links.forEach((link) => (link.hidden = !link.title.toLowerCase().includes(target.value.toLowerCase())));
});
show();
