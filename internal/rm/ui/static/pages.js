// Refreshes the page, and adds the keyboard shortcuts. Pages are usable without it.
"use strict";

const period = 3000;
const button = document.getElementById("live");
const main = document.getElementById("main");
let paused = false;

// morph updates a DOM node in place to match a fresh one, so that focus, scroll position and typed text are kept.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-from") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue; // what is open is the reader's choice
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

// Children with an id are matched by it, and others by their order.
function morphChildren(node, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...node.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byID = new Map([...node.children].map((child) => [child.id, child]));
  let at = node.firstChild;
  for (const next of [...fresh.childNodes]) {
    let match = next.id ? byID.get(next.id) : at;
    if (next.id && match) {
      while (at !== match && !at.id) { // moving the match would take its focus
        at = at.nextSibling;
        at.previousSibling.remove();
      }
    }
    if (match?.nodeName !== next.nodeName || match.id !== next.id) match = null;
    if (match && match === at) at = at.nextSibling;
    else node.insertBefore(match ?? next, at);
    if (match) morph(match, next);
  }
  while (at) {
    const gone = at;
    at = at.nextSibling;
    gone.remove();
  }
}

// followingLogs runs a change. A log that was scrolled to its end before is scrolled to its end afterwards.
function followingLogs(change) {
  const logs = () => [...document.querySelectorAll("[data-follow]")];
  const scrolledBack = logs().filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight > 8);
  change();
  for (const log of logs()) if (!scrolledBack.includes(log)) log.scrollTop = log.scrollHeight;
}

async function load(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("main")) throw new Error(response.statusText);
  return page;
}

// Updates wait while the user has selected text or has scrolled back in a log, since an update would move that text.
function isReading() {
  const log = document.querySelector("[data-follow]");
  return !getSelection().isCollapsed || (log?.matches(":hover, :focus") && log.scrollHeight - log.scrollTop - log.clientHeight > 8);
}

// An element with data-from embeds the log of the page at that URL. It loads separately, so that a slow node does not
// delay the rest of the page.
const loading = new WeakSet();
async function embed(box) {
  if (loading.has(box)) return;
  loading.add(box);
  const page = await load(box.dataset.from).catch(() => null);
  const log = page?.getElementById("log");
  if (log && !isReading()) followingLogs(() => morphChildren(box, log));
  if (!page?.querySelector("main[data-static]")) loading.delete(box);
}

function show(state) {
  button.hidden = main.hasAttribute("data-static");
  button.className = state.toLowerCase();
  if (button.textContent !== state) button.textContent = state;
}

async function update() {
  if (!paused && !document.hidden && !main.hasAttribute("data-static")) {
    try {
      const page = await load(location.href);
      if (!paused && !isReading()) followingLogs(() => morph(main, page.getElementById("main")));
      show(paused ? "Paused" : "Live");
      document.querySelectorAll("[data-from]").forEach(embed);
    } catch {
      show("Unreachable");
    }
  }
  setTimeout(update, period);
}

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

function search() {
  const input = document.querySelector("input[type=search]");
  input?.focus();
  input?.select();
}

let lastKey = "";
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const page = lastKey === "g" && [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key);
  lastKey = event.key;
  if (page) page.click();
  else if (event.key === "j") step(1);
  else if (event.key === "k") step(-1);
  else if (event.key === "p") button.click();
  else if (event.key === "/") search();
  else return;
  event.preventDefault();
});

button.addEventListener("click", () => {
  paused = !paused;
  show(paused ? "Paused" : "Live");
});

show("Live");
for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
document.querySelectorAll("[data-from]").forEach(embed);
setTimeout(update, period);
