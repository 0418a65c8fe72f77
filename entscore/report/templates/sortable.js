"use strict";
for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => {
    const isName = heading.classList.contains("name");
    const current = heading.getAttribute("aria-sort");
    const ascending = current ? current === "descending" : isName || heading.classList.contains("rank");
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const compare = (a, b) =>
      isName ? a.textContent.localeCompare(b.textContent) : a.dataset.value - b.dataset.value;
    const cell = (row) => row.cells[heading.cellIndex];
    body.append(...[...body.rows].sort((a, b) => (ascending ? 1 : -1) * compare(cell(a), cell(b))));
  });
}
