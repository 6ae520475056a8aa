// Keys, and the inbox's links and forms without page loads. Everything here also works without it.

import { byId, fetchPage, inTurn, replace, say } from "./swap.js";

const inbox = byId("inbox");
const undoForms = [];
const POLL_MS = 700;

const rows = () => [...byId("list").querySelectorAll("li[data-id]")];
const openRow = () => rows().find((row) => row.dataset.id === byId("reader").dataset.id);
const boxes = () => [...byId("list").querySelectorAll("[name=message_id]")];
const ticked = () => boxes().filter((box) => box.checked);
const isReading = () => inbox.classList.contains("is-reading");
const readerIsShown = () => byId("reader").offsetParent !== null;

// Showing

function remember(how) {
  const url = (isReading() && byId("reader").dataset.url) || byId("list").dataset.url;
  history[how](null, "", url);
}

function markOpenRow() {
  const open = openRow();
  for (const row of rows()) row.querySelector("a").ariaCurrent = row === open ? "true" : null;
  if (open) byId("list").dataset.at = open.dataset.at;
  return open;
}

function showListName() {
  byId("side").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

function replaceList(page, keepScroll) {
  const scrolled = byId("list").scrollTop;
  replace(page, "side", "list");
  showListName();
  if (keepScroll) byId("list").scrollTop = scrolled;
}

function show(page, keepScroll) {
  replaceList(page, keepScroll);
  replace(page, "reader");
  document.title = page.title;
  inbox.className = page.getElementById("inbox").className;
  byId("search").elements.q.value = page.getElementById("search").elements.q.value;
  openRow()?.scrollIntoView({ block: "nearest" });
}

async function visit(url) {
  show(await fetchPage(url));
  remember("pushState");
}

async function read(url, keepScroll) {
  const page = await fetchPage(url, { headers: { "X-Part": "reader" } });
  const scrolled = byId("reader").scrollTop;
  const wasShown = readerIsShown();
  const wasInList = byId("list").contains(document.activeElement);
  replace(page, "reader");
  inbox.classList.add("is-reading");
  markOpenRow()?.scrollIntoView({ block: "nearest" });
  if (keepScroll) byId("reader").scrollTop = scrolled;
  if (wasInList || document.activeElement === document.body) byId("reader").focus({ preventScroll: true });
  remember(wasShown ? "replaceState" : "pushState");
}

// Changing

function noteToast(toast) {
  const form = toast.querySelector("form");
  if (form) undoForms.push(form);
  say(...toast.childNodes);
}

async function post(url, fields) {
  const page = await fetchPage(url, { method: "POST", body: new URLSearchParams(fields) });
  show(page, true);
  remember("replaceState");
  noteToast(page.getElementById("toast"));
  watchJobs();
}

function press(button) {
  const url = button.hasAttribute("formaction") ? button.formAction : button.form.action;
  return post(url, new FormData(button.form, button));
}

function label(name) {
  const button = byId(ticked().length ? "chosen" : "decide")?.querySelector(`button[value=${name}]`);
  if (button && (ticked().length || readerIsShown())) return press(button);
}

function rule(kind) {
  const button = byId("decide")?.querySelector(`button[name=rule][value=${kind}]`);
  if (button && readerIsShown()) return press(button);
}

async function undo() {
  const form = undoForms.at(-1);
  if (!form) return say("Nothing to undo here. History has every earlier action.");
  await post(form.action, new FormData(form));
  undoForms.pop(); // Only now, so that after a failure the next try is of the same action.
}

// After a label the server rescores all mail. The lists then follow; the open message stays.

let watching;

function watchJobs() {
  clearTimeout(watching);
  watching = setTimeout(async () => {
    const status = await fetch(inbox.dataset.jobs, { headers: { Accept: "application/json" } })
      .then((response) => response.json())
      .catch(() => ({}));
    if (status.state === "idle") inTurn(() => (status.error ? say(status.error) : updateList()));
    else if (status.state) watchJobs();
  }, POLL_MS);
}

async function updateList() {
  const url = new URL(byId("list").dataset.url, location.href);
  url.searchParams.set("at", byId("list").dataset.at);
  const page = await fetchPage(url);
  if (ticked().length) return replace(page, "side");
  replaceList(page, true);
  if (!byId("reader").dataset.id) replace(page, "reader");
  const at = markOpenRow()?.dataset.at;
  // A label sends the place to go on from. In Unsure it stays, so that none is passed over.
  const place = byId("decide")?.elements;
  if (at && place.list.value !== "unsure") place.at.value = at;
}

// Moving and selecting

async function move(by) {
  const list = byId("list").dataset;
  // If the open message has left the list, the next one has taken its place.
  const wanted = Number(list.at) + (openRow() || by < 0 ? by : 0);
  const row = rows().find((each) => Number(each.dataset.at) === wanted);
  if (row) return read(row.querySelector("a").href);
  const turned = by > 0 ? list.after : list.before;
  if (turned && !ticked().length) return visit(turned);
}

function countTicks() {
  if (!byId("chosen")) return;
  const [some, all] = [ticked().length, boxes().length];
  const everything = byId("chosen").elements.everything;
  if (everything && some < all) everything.checked = false;
  Object.assign(byId("tick-page"), { checked: some === all, indeterminate: some > 0 && some < all });
  byId("ticked").textContent = some ? `${everything?.checked ? everything.value : some} selected` : "";
}

function tickAll(checked) {
  for (const box of boxes()) box.checked = checked;
  countTicks();
}

const STEPS = {
  j: () => move(1),
  k: () => move(-1),
  s: () => label("spam"),
  h: () => label("ham"),
  a: () => rule("allow"),
  b: () => rule("block"),
  u: undo,
  x: () => openRow()?.querySelector("input").click(),
  Escape: () => tickAll(false),
};
const AT_ONCE = {
  "/": () => byId("search").elements.q.select(),
  "?": () => byId("keys").showModal(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Escape") inbox.querySelector(".menu[open]")?.removeAttribute("open");
  if (!(event.key in STEPS || event.key in AT_ONCE)) return;
  event.preventDefault();
  // A held key must not label mail unseen, nor run on after it is let go.
  if (event.repeat && (!"jk".includes(event.key) || inbox.ariaBusy === "true")) return;
  if (event.key in STEPS) inTurn(STEPS[event.key]);
  else AT_ONCE[event.key]();
});

document.addEventListener("click", (event) => {
  const menu = inbox.querySelector(".menu[open]");
  if (menu && !menu.contains(event.target)) menu.open = false;
  if (event.target.closest("#show-keys")) return byId("keys").showModal();
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  if (link.matches("[data-swap]")) inTurn(() => visit(link.href));
  else if (link.matches(".rows a, [data-reader]")) inTurn(() => read(link.href, "stay" in link.dataset));
  else if (link.hash === "#why") byId("why").scrollIntoView();
  else return;
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "search") {
    form.elements.q.blur();
    const url = `${form.action}?${new URLSearchParams(new FormData(form))}`;
    inTurn(() => visit(url));
  } else if (form.closest("#toast")) {
    inTurn(() => form.isConnected && undo());
  } else if (form.matches("[data-swap]") && ["label", "rule"].includes(event.submitter.name)) {
    // A double click labels one message: by its second turn, the form is gone.
    inTurn(() => form.isConnected && press(event.submitter));
  } else return;
  event.preventDefault();
});

inbox.addEventListener("change", ({ target }) => {
  if (target.id === "tick-page") tickAll(target.checked);
  else if (target.name === "everything" && target.checked) tickAll(true);
  else countTicks();
});

addEventListener("popstate", () => inTurn(async () => show(await fetchPage(location.href))));

noteToast(byId("toast"));
openRow()?.scrollIntoView({ block: "nearest" });
showListName();
countTicks();
if (byId("rescoring")) watchJobs();
inbox.ariaBusy = "false";
