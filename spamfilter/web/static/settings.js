// A preview never stands beside values that it did not try.

const form = document.getElementById("settings");
const waiting = document.getElementById("waiting");

function say(text) {
  document.getElementById("outcome")?.remove();
  Object.assign(waiting, { hidden: false, textContent: text });
}

form.addEventListener("input", () => {
  form.querySelector("button").classList.add("primary");
  say("Preview these settings to see their effect, and to save them.");
});
form.addEventListener("submit", (event) => {
  say("Trying them on your mail. This can take several seconds.");
  if (location.search === `?${new URLSearchParams(new FormData(form))}`) {
    event.preventDefault(); // the browser would only jump to the anchor
    location.reload();
  }
});
