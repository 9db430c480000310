// On the list of conversations: shows pending and refused messages, whose own page may be closed.

import * as outbox from "./outbox.js";
import { on } from "./server.js";
import { fromTemplate } from "./view.js";

function show() {
  // A pending message is shown in its conversation, unless it is a first message, which has none yet.
  const lines = outbox.entries().filter((entry) => entry.refusal || entry.fields).map((entry) => {
    const line = fromTemplate(entry.refusal ? "refusal" : "waiting");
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
