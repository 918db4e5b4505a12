// Refreshes the page, and says in the header whether what it shows is current. Pages are usable without it.
// An element with data-keep is left alone. After each update the document gets the event "pageupdate".
"use strict";

const period = 3000;
const button = document.getElementById("live");
const main = document.getElementById("main");
let paused = false;
let updated = new Date();
let trouble = ""; // why the last update did not come
let timer = 0; // 0 while an update is under way

// morph updates a DOM node in place to match a fresh one, so that focus, scroll position and typed text are kept.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.matches("[data-keep], [data-from]") || node.isEqualNode(fresh)) return;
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

async function load(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500 || !page.getElementById("main")) throw new Error(response.statusText);
  return page;
}

// Updates wait while the user has selected text, since an update would move that text.
function isReading() {
  return !getSelection().isCollapsed;
}

// An element with data-from shows the content of #embedded on the page at that URL. It loads separately, so that a slow node
// does not delay the rest of the page.
const loading = new WeakSet();
async function embed(box) {
  if (loading.has(box)) return;
  loading.add(box);
  const page = await load(box.dataset.from).catch(() => null);
  const content = isReading() ? null : page?.getElementById("embedded");
  if (content) {
    arrange(content);
    morphChildren(box, content);
  }
  if (!content || !page.querySelector("main[data-static]")) loading.delete(box);
}

function show() {
  const reason = trouble || (paused && "Paused") || (isReading() && "Paused while you read");
  const text = reason ? `${reason}; as of ${updated.toLocaleTimeString()}` : "Live";
  button.hidden = main.hasAttribute("data-static");
  button.className = trouble ? "unreachable" : reason ? "paused" : "live";
  if (button.textContent !== text) button.textContent = text;
}

function apply(page) {
  const fresh = page.getElementById("main");
  if (fresh.dataset.page !== main.dataset.page && fresh.dataset.page !== "error") {
    location.reload(); // the page may have scripts of its own
    return;
  }
  arrange(fresh);
  morph(main, fresh);
  document.title = page.title;
  updated = new Date();
  document.querySelectorAll("[data-from]").forEach(embed);
  document.dispatchEvent(new Event("pageupdate"));
}

async function update() {
  timer = 0;
  if (!paused && !document.hidden && !main.hasAttribute("data-static")) {
    const slow = setTimeout(() => {
      trouble ||= "No answer yet";
      show();
    }, 2 * period);
    try {
      const page = await load(location.href);
      trouble = "";
      if (!paused && !isReading()) apply(page);
    } catch {
      trouble = "Unreachable";
    } finally {
      clearTimeout(slow);
    }
  }
  timer = setTimeout(update, period);
  show();
}

function updateNow() {
  if (timer === 0) return;
  clearTimeout(timer);
  update();
}

button.addEventListener("click", () => {
  paused = !paused;
  show();
  updateNow();
});
document.addEventListener("selectionchange", show);
document.addEventListener("visibilitychange", updateNow);

show();
document.querySelectorAll("[data-from]").forEach(embed);
timer = setTimeout(update, period);
