// The keyboard shortcuts. docs/web.md lists them.
"use strict";

const pageLink = (key) => [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === key);

// stepRow moves from the row that has the focus, or that holds what has it.
function stepRow(by) {
  const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  const at = rows.findIndex((row) => (row.closest("tr") ?? row).contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.focus();
}

// stepCell moves in the heat map: left and right by node, up and down by rack.
function stepCell(cell, key) {
  const racks = [...document.querySelectorAll("#map .cells")];
  const cells = racks.flatMap((rack) => [...rack.children]);
  const by = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  if (key === "ArrowLeft" || key === "ArrowRight") cells[cells.indexOf(cell) + by]?.focus();
  else racks[racks.indexOf(cell.parentElement) + by]?.firstElementChild.focus();
}

// A page without a search box leads to that of the applications, which the fragment focuses.
function goToSearch() {
  const input = document.querySelector("input[type=search]");
  if (!input) location.href = pageLink("a").href + "#search";
  input?.focus();
  input?.select();
}

let lastKey = "";
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const page = lastKey === "g" && pageLink(event.key);
  lastKey = event.key;
  if (page) page.click();
  else if (event.key === "j") stepRow(1);
  else if (event.key === "k") stepRow(-1);
  else if (event.key === "[") document.querySelector("a[rel=prev]")?.click();
  else if (event.key === "]") document.querySelector("a[rel=next]")?.click();
  else if (event.key === "p") document.getElementById("live").click();
  else if (event.key === "/") goToSearch();
  else if (event.key.startsWith("Arrow") && event.target.matches("#map .cells a")) stepCell(event.target, event.key);
  else return;
  event.preventDefault();
});
