// Dropping files and folders, and the progress of sending and reading them.

const form = document.getElementById("upload");
const [picked, sending, stage, outcome] = ["picked", "sending", "stage", "outcome"].map((id) =>
  document.getElementById(id),
);
const bar = sending.querySelector("progress");
const submit = form.querySelector("button.primary");
const POLL_MS = 500;

let files = []; // each a [path, File]

const number = (value) => value.toLocaleString("en-GB");

function pick(chosen) {
  files = chosen;
  picked.textContent = files.length === 1 ? files[0][0] : `${number(files.length)} files`;
  outcome.replaceChildren();
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  // A folder gives its entries a batch at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const inner of batch) found.push(await filesIn(inner));
  }
  return found.flat();
}

function refuse(sentence) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert" });
  notice.textContent = sentence;
  outcome.replaceChildren(notice);
}

function report(text, done, total) {
  stage.textContent = text;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

async function followReading() {
  report("Reading…");
  while (!sending.hidden) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (sending.hidden) return;
    const now = await fetch(form.dataset.progress).then((answer) => answer.json()).catch(() => ({}));
    if (!now.stage) continue;
    const of = now.total ? ` of ${number(now.total)}` : "";
    report(`${now.stage}: ${number(now.done)}${of} messages`, now.done, now.total);
  }
}

function finish({ target: request }) {
  sending.hidden = true;
  submit.disabled = false;
  const summary = request.response?.getElementById("outcome");
  if (summary) outcome.replaceChildren(...summary.childNodes);
  else if (request.status === 200) location.assign(request.responseURL); // signed out
  else {
    refuse(
      request.response?.querySelector("main p")?.textContent ??
        "The upload was cut off, or a proxy refused it. What was read is kept, and it is safe to send it again.",
    );
  }
  outcome.focus();
}

function send() {
  const bytes = files.reduce((sum, [, file]) => sum + file.size, 0);
  if (bytes > form.dataset.mostBytes || files.length > form.dataset.mostFiles) {
    return refuse("That is too much for one upload. Send it in parts, or use spamfilter train or import.");
  }
  const fields = new FormData(form);
  fields.delete("files");
  fields.delete("form_id"); // this form stays for the next upload, and its button guards it
  for (const [path, file] of files) fields.append("files", file, path);
  const request = new XMLHttpRequest(); // fetch cannot tell how much has been sent
  request.open("POST", form.action);
  request.responseType = "document";
  request.upload.onprogress = ({ loaded, total }) => report("Sending…", loaded, total);
  request.upload.onload = followReading;
  request.onloadend = finish;
  outcome.replaceChildren();
  sending.hidden = false;
  submit.disabled = true;
  request.send(fields);
}

form.addEventListener("change", ({ target }) => {
  if (target.files?.length) pick([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("is-dragging");
});

document.addEventListener("dragleave", () => document.body.classList.remove("is-dragging"));

document.addEventListener("drop", async (event) => {
  document.body.classList.remove("is-dragging");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  if (!items.length) return;
  event.preventDefault();
  const dialog = form.closest("dialog");
  if (dialog && !dialog.open) dialog.showModal();
  // What is dragged out of a mail program may be a file with no entry on disk.
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? filesIn(entry) : [[item.getAsFile().name, item.getAsFile()]];
  });
  try {
    pick((await Promise.all(found)).flat());
  } catch {
    refuse("The browser could not read that. Check its permissions, or choose it with a button.");
  }
});

form.closest("dialog")?.addEventListener("close", () => outcome.querySelector(".success") && location.reload());
