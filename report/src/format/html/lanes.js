// Draws each finding's lanes from the offsets in its <figure>, at the width that the figure has.

const [LEFT, LANE_TOP, LANE_HEIGHT, TARGET_TOP] = [124, 16, 12, 76];
// The room on the right for what each group of lanes adds to the conflicts.
const SUM_WIDTH = 170;

function add(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return element;
}

const count = (number, one, several) => `${number} ${number === 1 ? one : several}`;

// Each of the two draws what the lanes reach, and gives its height and where an offset lies in it.
function drawLines(svg, room, offsets, bytes, lineBytes, noun) {
  const lineOf = (offset) => Math.floor(offset / lineBytes);
  const span = (offset) => Array.from({ length: lineOf(offset + bytes - 1) - lineOf(offset) + 1 }, (_, i) => lineOf(offset) + i);
  const lines = [...new Set(offsets.flatMap(span))].sort((a, b) => a - b);
  const step = room / lines.length;
  const width = step - Math.min(4, step / 5);
  const start = (line) => LEFT + lines.indexOf(line) * step;
  const x = (line, offset) => start(line) + Math.min(1, Math.max(0, offset / lineBytes - line)) * width;
  const labelEvery = Math.ceil((8 * `+${lines.at(-1)}`.length + 16) / step);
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
    label: `${lines.length} ${noun}s`,
    height: 42,
    locate: (offset) => [x(lineOf(offset), offset + bytes / 2), `byte ${offset % lineBytes} of ${noun} +${lineOf(offset)}`],
  };
}

// The memory model has worked out each group's passes. Each pass is a row, and those that are conflicts are coloured.
function drawBanks(svg, room, groups, bankOfLane) {
  const banks = groups[0].passes.length;
  const [step, passesOf] = [room / banks, (group) => Math.max(...group.passes)];
  const slab = Math.max(4, Math.min(8, Math.floor(200 / groups.reduce((sum, group) => sum + passesOf(group), 0))));
  for (let bank = 0; bank < banks; bank++) {
    add(svg, "rect", { class: "bank", x: LEFT + bank * step, y: TARGET_TOP, width: step - 2, height: 16, rx: 2 });
    if (bank % Math.ceil(17 / step) === 0) add(svg, "text", { x: LEFT + (bank + 0.5) * step - 1, y: TARGET_TOP + 12 }, bank);
  }
  let top = TARGET_TOP + 22;
  for (const group of groups) {
    const [passes, band] = [passesOf(group), add(svg, "g", { "data-times": group.times })];
    for (let pass = 0; pass < passes; pass++) {
      const row = add(band, "g", { class: pass < passes - group.conflicts ? "pass" : "pass conflict" });
      group.passes.forEach((words, bank) => {
        if (words > pass) add(row, "rect", { x: LEFT + bank * step, y: top + pass * slab, width: step - 2, height: slab - 1 });
      });
    }
    // Lanes that are served one by one are too many groups to label.
    const isLabelled = groups.length <= 16;
    if (isLabelled) {
      const sum = `${count(passes, "pass", "passes")}: ${count(group.conflicts, "conflict", "conflicts")}`;
      add(band, "text", { class: "label", x: LEFT - 8, y: top + 9 }, `lanes ${group.lanes}`);
      add(band, "text", { class: "sum", x: LEFT + room + 6, y: top + 9 }, group.times > 1 ? `${sum} × ${group.times}` : sum);
    }
    top += isLabelled ? Math.max(passes * slab, 11) + 6 : passes * slab;
  }
  return {
    label: "banks",
    height: top - TARGET_TOP,
    locate: (offset, lane) => [LEFT + (bankOfLane[lane] + 0.5) * step - 1, `byte ${offset}, bank ${bankOfLane[lane]}`],
  };
}

function draw(figure) {
  const { bytes, unit, noun, offsets, groups, banks } = figure.dataset;
  const width = Math.max(figure.clientWidth || 900, 640);
  if (figure.querySelector("svg")?.getAttribute("width") === `${width}`) return;
  figure.querySelectorAll("svg, output").forEach((old) => old.remove());

  const lanes = offsets.split(",").map((text) => (text === "" ? null : Number(text)));
  const svg = add(figure, "svg", { role: "img", "aria-label": figure.textContent, tabindex: 0, width });
  const room = width - LEFT - (groups ? SUM_WIDTH : 24);
  const target = groups
    ? drawBanks(svg, room, JSON.parse(groups), banks.split(",").map(Number))
    : drawLines(svg, room, lanes.filter((offset) => offset !== null), Number(bytes), Number(unit), noun);
  svg.setAttribute("viewBox", `0 0 ${width} ${TARGET_TOP + target.height}`);
  add(svg, "text", { class: "label", x: LEFT - 8, y: LANE_TOP + 10 }, "lanes");
  add(svg, "text", { class: "label", x: LEFT - 8, y: TARGET_TOP + 13 }, target.label);

  const output = figure.appendChild(document.createElement("output"));
  output.textContent = "Point at a lane, or use the arrow keys in the picture, to see its offset.";
  let chosen = -1;
  const choose = (lane) => {
    chosen = Math.min(lanes.length - 1, Math.max(0, lane));
    shapes.forEach((shape, index) => shape.classList.toggle("chosen", index === chosen));
    output.textContent = `Lane ${chosen}: ${lanes[chosen] === null ? "inactive" : target.locate(lanes[chosen], chosen)[1]}`;
  };
  const step = room / lanes.length;
  const shapes = lanes.map((offset, lane) => {
    const [shape, x, y] = [add(svg, "g", {}), LEFT + lane * step, LANE_TOP + LANE_HEIGHT];
    const [from, bend] = [x + step / 2 - 1, (y + TARGET_TOP) / 2];
    add(shape, "rect", { class: offset === null ? "idle" : "used", x, y: LANE_TOP, width: step - 2, height: LANE_HEIGHT, rx: 2 });
    if (lane % 8 === 0) add(svg, "text", { x: from, y: LANE_TOP - 4 }, lane);
    if (offset !== null) {
      const [to] = target.locate(offset, lane);
      add(shape, "path", { d: `M${from} ${y}C${from} ${bend} ${to} ${bend} ${to} ${TARGET_TOP}` });
    }
    shape.addEventListener("pointerenter", () => choose(lane));
    return shape;
  });
  svg.addEventListener("keydown", (event) => {
    const lane = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: lanes.length }[event.key];
    if (lane === undefined || event.altKey) return;
    event.preventDefault();
    choose(lane);
  });
  figure.prepend(svg);
}
