// Shows times in the reader's time zone. Without this script they are in the shop's, and name it.

const part = (moment, options) => moment.toLocaleString(document.documentElement.lang, options);
const twoDigits = (number) => String(number).padStart(2, "0");

const time = (moment) => `${twoDigits(moment.getHours())}:${twoDigits(moment.getMinutes())}`;
const dayAndMonth = (moment, month = "short") => `${moment.getDate()} ${part(moment, { month })}`;
const date = (moment, month) => `${dayAndMonth(moment, month)} ${moment.getFullYear()}`;

function brief(moment) {
  const now = new Date();
  if (moment.toDateString() === now.toDateString()) return time(moment);
  return moment.getFullYear() === now.getFullYear() ? dayAndMonth(moment) : date(moment);
}

// Moves the day headings, since the reader's midnight is not the shop's.
function markDays(thread) {
  let before;
  for (const line of thread.querySelectorAll("[data-at]")) {
    const moment = new Date(line.dataset.at);
    const day = `${part(moment, { weekday: "long" })}, ${date(moment, "long")}`;
    const start = line.previousElementSibling?.matches(".first-unread") ? line.previousElementSibling : line;
    const heading = start.previousElementSibling?.matches(".day") ? start.previousElementSibling : null;
    // A correct heading is left alone, or a screen reader would announce it again.
    if (day === before || heading?.textContent !== day) {
      heading?.remove();
      if (day !== before) start.before(Object.assign(document.createElement("li"), { className: "day", textContent: day }));
    }
    before = day;
  }
}

export function localise(root) {
  for (const element of root.querySelectorAll("time[data-local]")) {
    const text = { time, date, brief }[element.dataset.local](new Date(element.dateTime));
    if (element.textContent !== text) element.textContent = text;
  }
  root.querySelectorAll(".thread").forEach(markDays);
}

localise(document);
