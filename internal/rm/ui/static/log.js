// Follows logs. An element with data-next shows one, and gets what is new from the page at that URL. New lines are appended,
// and only while the reader is at the end, so text that is being read never moves.
"use strict";

const followPeriod = 1500;
const keptBytes = 1 << 20;

const textOf = (viewer) => viewer.querySelector("#text");
const scrolledBack = (text) => text && text.scrollHeight - text.scrollTop - text.clientHeight > 8;
const startOf = (part) => Number(part.dataset.start);

function isHeld(viewer) {
  const held = Boolean(scrolledBack(textOf(viewer)));
  viewer.classList.toggle("holding", held);
  return held || paused || isReading();
}

// appendLines moves the fresh lines in, in place of the unfinished last line.
function appendLines(text, fresh) {
  const [lines, partial] = fresh.children;
  text.lastElementChild.replaceWith(...(lines.hasChildNodes() ? [lines] : []), partial);
}

// dropOldLines bounds the page's memory. It is called before a request, whose answer then says what is still shown.
function dropOldLines(text) {
  const newest = startOf(text.lastElementChild.previousElementSibling);
  while (newest - startOf(text.firstElementChild) > keptBytes) text.firstElementChild.remove();
}

// nameFileInURL makes a reload, and a copied link, show the same log.
function nameFileInURL(viewer) {
  const url = new URL(location.href);
  const file = textOf(viewer)?.dataset.file;
  if (viewer.id !== "log" || !file || url.searchParams.get("file")) return;
  url.searchParams.set("file", file);
  history.replaceState(history.state, "", url);
}

// fetchLines returns whether the log has more already.
async function fetchLines(viewer) {
  const text = textOf(viewer);
  const url = new URL(viewer.dataset.next, location.href);
  if (text) {
    dropOldLines(text);
    url.searchParams.set("shown", startOf(text.firstElementChild));
  }
  const fresh = (await load(url)).getElementById("log");
  if (!fresh || isHeld(viewer)) return false;
  const problem = fresh.querySelector("#problem");
  if (text && problem) {
    viewer.querySelector("#source").textContent = problem.textContent;
    return false;
  }
  const freshText = textOf(fresh);
  if (text && freshText?.hasAttribute("data-continues")) appendLines(text, freshText);
  else if (text && freshText) text.replaceChildren(...freshText.children);
  morphChildren(viewer, fresh);
  if (fresh.dataset.next) viewer.dataset.next = fresh.dataset.next;
  else delete viewer.dataset.next;
  textOf(viewer)?.scrollTo(0, textOf(viewer).scrollHeight);
  nameFileInURL(viewer);
  return freshText?.hasAttribute("data-behind");
}

async function followLog() {
  const viewer = document.querySelector(".viewer[data-next]");
  const more = viewer && !document.hidden && !isHeld(viewer) && (await fetchLines(viewer).catch(() => false));
  setTimeout(followLog, more ? 0 : followPeriod);
}

for (const viewer of document.querySelectorAll(".viewer")) {
  const text = textOf(viewer);
  const target = text?.querySelector("#target mark") ?? text?.querySelector("#target");
  if (target) text.scrollTop = target.getBoundingClientRect().top - text.getBoundingClientRect().top - text.clientHeight / 3;
  if (text?.hasAttribute("data-at-end")) text.scrollTop = text.scrollHeight;
  nameFileInURL(viewer);
}
document.addEventListener("scroll", () => document.querySelectorAll(".viewer").forEach(isHeld), true);
followLog();
