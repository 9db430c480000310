// On the list of conversations: messages that wait or were refused, perhaps after their page was left.

import * as outbox from "./outbox.js";
import { on } from "./server.js";
import { copyOf } from "./view.js";

function show() {
  // One that waits in a conversation is shown there. A first message has none yet.
  const lines = outbox.entries().filter((entry) => entry.refusal || entry.fields).map((entry) => {
    const line = copyOf(entry.refusal ? "refusal" : "waiting");
    line.querySelector("blockquote").textContent = entry.text;
    if (!entry.refusal) return line;
    line.querySelector("[data-reason]").textContent = entry.refusal.reason;
    line.querySelector("a").href = entry.url.replace(/send\/$/, "");
    line.querySelector("button").addEventListener("click", () => outbox.discard(entry.key));
    return line;
  });
  document.getElementById("refused").replaceChildren(...lines);
}

on(["outbox"], show);
show();
