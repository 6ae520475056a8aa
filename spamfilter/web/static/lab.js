// The Gaussian tab. The server does all the arithmetic: this only asks again and shows the answer.
"use strict";

function follow(form) {
  const fault = document.querySelector("[data-fault]");
  let asking = false;
  let changed = false;

  async function answer() {
    const wrong = form.querySelector("input:invalid");
    if (wrong) throw new Error(`${wrong.labels[0].textContent}: ${wrong.validationMessage}`);
    const fields = new URLSearchParams(new FormData(form));
    const address = new URL(form.action);
    const options = { method: form.method, headers: { Accept: "application/json, text/html;q=0.9" } };
    if (form.method === "post") options.body = fields;
    else address.search = fields;
    const response = await fetch(address, options).catch(() => {
      throw new Error("The server did not answer. Check that it is running, and try again.");
    });
    if (!response.ok) {
      const refusal = await response.json().catch(() => ({}));
      throw new Error(refusal.error ?? "That did not work. Reload the page.");
    }
    return [address, new DOMParser().parseFromString(await response.text(), "text/html")];
  }

  function show([address, page]) {
    for (const part of document.querySelectorAll("[data-follows]")) {
      const fresh = page.getElementById(part.id);
      if (!fresh) throw new Error("This page is out of date. Reload it.");
      part.replaceChildren(...fresh.childNodes);
    }
    if (changed) return;
    history.replaceState(null, "", address);
    // Only the server knows what a typed 150.000 or 90% stands for.
    for (const slider of form.querySelectorAll("[data-moves]")) {
      slider.value = page.querySelector(`[data-moves="${slider.dataset.moves}"]`).getAttribute("value");
    }
  }

  // One request at a time, so that answers come in order and a dragged slider builds no queue.
  async function refresh() {
    changed = true;
    if (asking) return;
    asking = true;
    while (changed) {
      changed = false;
      try {
        show(await answer());
        fault.hidden = true;
      } catch (error) {
        fault.textContent = error.message;
        fault.hidden = false;
      }
      document.body.classList.toggle("stale", !fault.hidden);
    }
    asking = false;
  }

  // Some of the form's controls stand outside it, beside the plots that they steer.
  document.addEventListener("input", ({ target }) => {
    if (target.form !== form) return;
    if (target.dataset.moves) {
      const input = form.elements[target.dataset.moves];
      input.value = "comma" in input.dataset ? target.value.replace(".", ",") : target.value;
    }
    refresh();
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.values) return;
    target.dataset.values.split(" ").forEach((value, place) => (form.elements[`v${place}`].value = value));
    refresh();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    refresh();
  });
}

// The whole window takes the drop, as a near miss would else make the browser open the file.
function takeDrops(form) {
  const input = form.elements.file;
  const send = () => {
    form.querySelector("strong").textContent = "Reading the file…";
    form.submit();
  };
  input.addEventListener("change", () => input.files.length && send());
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    send();
  });
}

function keepTargetOutOfFeatures(form) {
  const update = () => {
    for (const box of form.querySelectorAll("[name=feature]")) {
      if (box.disabled) box.checked = "usable" in box.dataset; // it was the target until now
      box.disabled = box.value === form.elements.target.value;
      if (box.disabled) box.checked = false;
    }
  };
  form.elements.target.addEventListener("change", update);
  update();
}

document.querySelectorAll("[data-live]").forEach(follow);
document.querySelectorAll("[data-drop]").forEach(takeDrops);
document.querySelectorAll("[data-reading]").forEach((form) => form.addEventListener("change", () => form.submit()));
document.querySelectorAll("[data-picker]").forEach(keepTargetOutOfFeatures);
