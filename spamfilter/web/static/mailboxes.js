// Keeps each mailbox's state current, and leaves the forms as they were typed.

import { localiseTimes } from "./times.js";

const EVERY_MS = 3000;

async function refresh() {
  const response = await fetch(document.getElementById("add").closest("form").getAttribute("action"));
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(page);
  for (const part of page.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (shown && shown.innerHTML !== part.innerHTML) shown.replaceWith(part);
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh().catch(() => {}); // the server may come back
  setTimeout(keepRefreshing, EVERY_MS);
}

if (document.querySelector("[data-live]")) setTimeout(keepRefreshing, EVERY_MS);
