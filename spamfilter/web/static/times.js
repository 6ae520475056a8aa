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

// The server needs the zone to search by these days. A search that was made without it is repeated.
const zone = `spamfilter_zone=${clock.resolvedOptions().timeZone}|${-new Date().getTimezoneOffset()}`;
const isKnown = () => document.cookie.split("; ").includes(zone);
if (!isKnown()) {
  document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;
  const query = new URLSearchParams(location.search).get("q") ?? "";
  if (isKnown() && /\b(on|date|after|since|before):/i.test(query)) location.reload();
}
