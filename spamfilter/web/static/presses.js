// One press of a button acts once. app.css guards against a double click of the usual speed, even
// without scripts. This adds the slower ones that a person's system allows, and a held Enter key.

function ignoreOnButton(event) {
  if (event.target.closest("form[method=post] button")) event.preventDefault();
}

document.addEventListener("click", (event) => event.detail > 1 && ignoreOnButton(event));
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignoreOnButton(event));
