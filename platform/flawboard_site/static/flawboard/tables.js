// A table that is too wide for a phone becomes a list, in which each cell carries its column's name.
function labelCells(table) {
  const headers = [...(table.tHead?.rows[0].cells ?? [])];
  const names = headers.map((header) => (header.querySelector(".unseen") ? "" : header.textContent.trim()));
  for (const cell of table.querySelectorAll("tbody td")) {
    if (cell.colSpan === 1 && names[cell.cellIndex]) cell.dataset.label = names[cell.cellIndex];
  }
}

const overflows = (element) => element.scrollWidth > element.clientWidth;

function fit() {
  for (const frame of document.querySelectorAll(".table:not(:has(.matrix))")) {
    frame.classList.remove("stacked");
    if (overflows(frame)) {
      labelCells(frame.querySelector("table"));
      frame.classList.add("stacked");
    }
  }
  // What still scrolls sideways must be within reach of the keyboard.
  for (const frame of document.querySelectorAll(".table, pre")) if (overflows(frame)) frame.tabIndex = 0;
}

fit();
addEventListener("resize", fit);
document.addEventListener("toggle", fit, true);
new MutationObserver(fit).observe(document.body, { childList: true, subtree: true });
