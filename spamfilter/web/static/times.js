// The server writes times in UTC. These are the reader's own.

const format = (options) => new Intl.DateTimeFormat("en-GB", options);
const clock = format({ timeStyle: "short" });
const day = format({ day: "numeric", month: "short" });
const date = format({ dateStyle: "medium" });
const whole = format({ dateStyle: "medium", timeStyle: "short" });

function shortFormat(moment) {
  const now = new Date();
  if (moment.toDateString() === now.toDateString()) return clock;
  return moment.getFullYear() === now.getFullYear() ? day : date;
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    time.textContent = (time.dataset.style === "short" ? shortFormat(moment) : whole).format(moment);
  }
}

localiseTimes(document);
