// Follows a retrain without reloading. With no JavaScript, the page refreshes itself.

const POLL_MILLISECONDS = 400;
const form = document.getElementById("retrain");
let following = false;

async function ask(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

// Takes the parts that a retrain changes from a fresh copy of this page.
async function update(response) {
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    part.replaceChildren(...fresh.getElementById(part.id).childNodes);
  }
}

function show(progress, { stage, done, total }) {
  const bar = progress.querySelector("progress");
  const count = total ? `: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "";
  progress.querySelector("#stage").textContent = (stage ?? "Starting") + count;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

async function follow() {
  if (following) return;
  following = true;
  for (let progress; (progress = document.getElementById("progress")); ) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    const headers = { Accept: "application/json" };
    const job = await (await ask(progress.dataset.status, { headers })).json();
    if (job.state === "idle") await update(await ask(location.href));
    else show(progress, job);
  }
  following = false;
}

// After a fault, the server's own page says what is wrong.
const reload = () => location.reload();

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const options = { method: "POST", body: new FormData(form), headers: { Accept: "application/json" } };
  ask(form.action, options).then(() => ask(location.href)).then(update).then(follow).catch(reload);
});
follow().catch(reload);
