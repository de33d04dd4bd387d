// Prepares each section when it is first shown, and answers the switches and the plots.

const links = [...document.querySelectorAll("nav div a")];
const [list, filter, dialog] = ["nav details", "nav input", "dialog"].map((it) => document.querySelector(it));
// As in the style sheet: the list of kernels then stands above the page, and is folded away.
const narrow = matchMedia("(max-width: 1100px)");

// Colours the source by the measure that its switch names.
function colour(source) {
  const chosen = source.querySelector(".switch input:checked");
  if (!chosen) return;
  source.className = `sources ${chosen.dataset.tone}`;
  source.querySelector(".legend span").textContent = chosen.parentNode.textContent.trim().toLowerCase();
  for (const row of source.querySelectorAll("tr[data-heat]")) {
    const percent = Number(row.dataset.heat.split(",")[chosen.value]);
    row.style.setProperty("--heat", `${percent && 8 + 0.34 * percent}%`);
  }
}

function prepare(parent) {
  parent.querySelectorAll("figure").forEach(draw);
  parent.querySelectorAll("table:not(.source, [data-live])").forEach(enliven);
  parent.querySelectorAll(".sources").forEach(colour);
}

const shownSection = () => document.querySelector(":target")?.closest("section") ?? document.querySelector("#overview");

function show() {
  // A finding that was left out has no card, and its kernel's section stands in for it.
  const id = location.hash.match(/^#(k\d+)/)?.[1];
  const target = document.getElementById(location.hash.slice(1));
  if (id && !target && document.getElementById(id)) return location.replace(`#${id}`);
  links.forEach((link) => (link.ariaCurrent = link.hash === `#${id}` ? "page" : null));
  list.open = !narrow.matches;
  target?.closest("section details")?.setAttribute("open", "");
  prepare(target?.closest("section") ?? shownSection());
  target?.scrollIntoView();
}

addEventListener("hashchange", show);
addEventListener("resize", () => prepare(shownSection()));
addEventListener("toggle", () => prepare(shownSection()), { capture: true });
addEventListener("beforeprint", () => prepare(document));
narrow.addEventListener("change", () => (list.open = !narrow.matches));
addEventListener("change", ({ target }) => target.closest(".switch") && colour(target.closest(".sources")));
addEventListener("click", (event) => {
  const plot = event.target.closest(".plot");
  if (event.target.closest("dialog")) {
    dialog.close();
  } else if (plot) {
    dialog.replaceChildren(Object.assign(plot.cloneNode(true), { ariaLabel: "Close" }));
    dialog.showModal();
  } else if (event.target.closest(".skip")) {
    event.preventDefault();
    Object.assign(shownSection(), { tabIndex: -1 }).focus();
  }
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input[type=search]")) return;
  event.preventDefault();
  filter.focus();
});
filter.addEventListener("input", () => (list.open = true));
filterBy(filter, document.querySelector("nav [role=status]"), links, "kernel", (link) => `${link.title} ${link.textContent}`);
show();
