// A form that may begin a conversation. Its message waits in the outbox, as any other does.

import * as outbox from "./outbox.js";
import { on } from "./server.js";

const form = document.querySelector("form[data-send]");
const NOT_KEPT = ["csrfmiddlewaretoken", "key", "text"];
let key; // While its message waits.

function show(refusal) {
  for (const field of form.elements) field.disabled = Boolean(key);
  form.querySelector("[data-waiting]").hidden = !key;
  Object.assign(form.querySelector("[data-refusal]"), { hidden: !refusal, textContent: refusal?.reason ?? "" });
}

form?.addEventListener("submit", (event) => {
  const url = form.dataset.send, fields = [...new FormData(form)].filter(([name]) => !NOT_KEPT.includes(name));
  try {
    key = outbox.add({ queue: url, url, text: form.text.value, fields });
  } catch {
    return; // With nowhere to keep it, the form is posted as it is without scripts.
  }
  event.preventDefault();
  show();
});

on(["outbox"], () => {
  const entry = outbox.entries().find((each) => each.key === key);
  if (!entry?.refusal) return;
  key = null;
  outbox.discard(entry.key); // The form still holds it.
  show(entry.refusal);
});

on(["sent"], (sent) => key && sent.key === key && location.assign(`/messages/${sent.conversation}/?latest`));
// Another tab has had the answer.
addEventListener("storage", (event) => key && event.key?.endsWith(key) && !event.newValue && location.assign("/messages/"));
