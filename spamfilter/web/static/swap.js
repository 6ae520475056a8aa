// Fetching pages, and putting their parts in place of this page's. One step runs at a time, so
// each key acts on what the one before it left.

import { localiseTimes } from "./times.js";

export const byId = (id) => document.getElementById(id);

let steps = Promise.resolve();
let waiting = 0;
let failures = 0;
let toastTimer;

// Keys that were typed ahead counted on the steps before them, so a failure drops them.
export function inTurn(step) {
  const failuresBefore = failures;
  waiting += 1;
  byId("inbox").ariaBusy = "true";
  steps = steps
    .then(() => failures === failuresBefore && step())
    .catch((error) => {
      failures += 1;
      say(error.message);
    })
    .finally(() => (byId("inbox").ariaBusy = String(--waiting > 0)));
}

export async function fetchPage(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    const sentence = page.querySelector("main p")?.textContent;
    throw new Error(sentence ?? `The server answered ${response.status}. Try again.`);
  }
  if (!page.getElementById("reader")) {
    location.assign(response.url); // signed out, or no mail is left
    throw new Error("Loading…");
  }
  localiseTimes(page);
  return page;
}

export function replace(page, ...ids) {
  const focused = document.activeElement.id;
  if (ids.includes("reader")) document.body.classList.remove("opened-directly"); // see app.css
  for (const id of ids) byId(id).replaceWith(page.getElementById(id));
  if (focused && document.activeElement === document.body) byId(focused)?.focus({ preventScroll: true });
}

// The toast's element stays, so that screen readers announce what changes in it.
export function say(...content) {
  const toast = byId("toast");
  toast.replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.matches(":hover, :focus-within") || toast.replaceChildren(), 10000);
}
