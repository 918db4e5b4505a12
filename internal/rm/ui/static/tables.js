// Sorts the tables that have data-sort, and labels the cells of all lists for narrow screens. Tables with a pager are
// sorted by the server instead. What the reader has sorted or opened is kept in the history entry, so Back restores it.
"use strict";

const view = { sorted: {}, opened: {}, ...history.state };
const natural = new Intl.Collator(undefined, { numeric: true });

function remember() {
  history.replaceState({ ...history.state, sorted: view.sorted, opened: view.opened }, "");
}

const tableKey = (table) => table.closest("[id]").id;

// A cell with data-value is sorted by that number, and any other by its text.
function compareCells(a, b) {
  if ("value" in a.dataset || "value" in b.dataset) return (a.dataset.value ?? 0) - (b.dataset.value ?? 0);
  return natural.compare(a.textContent.trim(), b.textContent.trim());
}

function sortTable(table) {
  const { column, order } = view.sorted[tableKey(table)] ?? {};
  for (const heading of table.tHead.rows[0].cells) {
    if (heading.childElementCount === 0 && heading.textContent) {
      const control = document.createElement("button");
      control.append(...heading.childNodes);
      heading.append(control);
    }
    if (heading.cellIndex === column) heading.setAttribute("aria-sort", order);
    else heading.removeAttribute("aria-sort");
  }
  if (!order) return;
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...table.tBodies[0].rows].filter((row) => row.cells[column]);
  table.tBodies[0].replaceChildren(...rows.sort((a, b) => sign * compareCells(a.cells[column], b.cells[column])));
}

function labelCells(table) {
  const labels = [...table.tHead.rows[0].cells].map((heading) => (heading.querySelector("div") ? "" : heading.textContent));
  for (const row of table.tBodies[0].rows) for (const cell of row.cells) cell.dataset.label = labels[cell.cellIndex] ?? "";
  table.classList.add("labelled");
}

function labelQueues(tree) {
  const labels = [...tree.querySelector(".head").children].map((heading) => heading.textContent);
  for (const row of tree.querySelectorAll("summary")) [...row.children].forEach((cell, i) => (cell.dataset.label = labels[i]));
  tree.classList.add("stacked");
}

// arrange is applied to the page, and to each fresh copy before the two are compared.
function arrange(root) {
  root.querySelectorAll("table.list:has(> thead):has(> tbody)").forEach(labelCells);
  root.querySelectorAll(".tree").forEach(labelQueues);
  root.querySelectorAll("table[data-sort]").forEach(sortTable);
  for (const details of root.querySelectorAll("details[id]")) details.open = view.opened[details.id] ?? details.open;
}

document.addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details?.id && !event.target.closest("a")) {
    view.opened[details.id] = !details.open;
    remember();
  }
  const heading = event.target.closest("table[data-sort] th > button")?.parentElement;
  if (heading) {
    const table = heading.closest("table");
    const current = heading.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : heading.matches(".n");
    view.sorted[tableKey(table)] = { column: heading.cellIndex, order: descending ? "descending" : "ascending" };
    remember();
    sortTable(table);
  }
});

arrange(document);
