// One press of a button acts once. app.css guards against a double click of the usual speed, even
// without scripts. This adds the slower ones that a person's system allows, and a held Enter key.

function ignoreOnButton(event) {
  if (event.target.closest("form[method=post] button")) event.preventDefault();
}

// A third click counts again, or somebody who keeps clicking would never be heard.
document.addEventListener("click", (event) => event.detail === 2 && ignoreOnButton(event));
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignoreOnButton(event));
