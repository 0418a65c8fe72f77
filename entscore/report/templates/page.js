"use strict";
const choices = document.querySelector("form");
const field = (name) => choices.elements.namedItem(name);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// `sort` is a column's name, with a minus for descending order.
function sortTables() {
  const sort = field("sort").value;
  const sign = sort.startsWith("-") ? -1 : 1;
  for (const table of all("table")) {
    const headings = all("thead th", table);
    const chosen = headings.find((heading) => heading.dataset.column === sort.replace(/^-/, ""));
    for (const heading of headings) heading.removeAttribute("aria-sort");
    chosen?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const value = (row) => row.cells[chosen.cellIndex].dataset.value;
    const compare = (a, b) => {
      if (!chosen) return a.dataset.row - b.dataset.row;
      if (!value(a) || !value(b)) return !value(a) - !value(b);
      return sign * (chosen.classList.contains("name") ? value(a).localeCompare(value(b)) : value(a) - value(b));
    };
    table.tBodies[0].append(...all("tbody tr", table).sort(compare));
  }
}

// The address holds every choice, so that Back, a reload and a link all show the same page.
// `show` is given the name of the field that the reader changed, if any.
function keepInAddress(show) {
  const values = () => [...new FormData(choices)];
  const defaults = new Map(values());
  let lastChanged;

  function restore() {
    const stated = new URLSearchParams(location.hash.slice(1));
    for (const [name, usual] of defaults) {
      field(name).value = usual;
      field(name).value = stated.get(name) ?? usual;
      if (field(name).selectedIndex < 0) field(name).value = usual;
    }
    lastChanged = null;
    sortTables();
    show();
  }

  function record(name) {
    if (name === "sort") sortTables();
    else show(name);
    const address = `#${new URLSearchParams(values().filter(([key, value]) => value !== defaults.get(key)))}`;
    // A search is one step back, however many letters it has.
    if (name === "search" && lastChanged === name) history.replaceState(null, "", address);
    else history.pushState(null, "", address);
    lastChanged = name;
  }

  for (const heading of all("thead th[data-column]")) {
    heading.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const ascends = order ? order === "descending" : heading.classList.contains("ascends");
      field("sort").value = (ascends ? "" : "-") + heading.dataset.column;
      record("sort");
    });
  }
  choices.addEventListener("input", (event) => record(event.target.name));
  choices.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("popstate", restore);
  restore();
}

const overflows = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const scrolls = target.scrollWidth > target.clientWidth;
    target.classList.toggle("scrolls", scrolls);
    target.tabIndex = scrolls ? 0 : -1;
  }
});
all(".scroll").forEach((box) => overflows.observe(box));
