// For the forms that may start a conversation. Their message goes through the outbox like any other.

import * as outbox from "./outbox.js";
import { on } from "./server.js";

const form = document.querySelector("form[data-send]");
const SKIPPED_FIELDS = ["csrfmiddlewaretoken", "key", "text"];
let key; // Set while the message is in the outbox.

function show(refusal) {
  for (const field of form.elements) field.disabled = Boolean(key);
  form.querySelector("[data-waiting]").hidden = !key;
  Object.assign(form.querySelector("[data-refusal]"), { hidden: !refusal, textContent: refusal?.reason ?? "" });
}

form?.addEventListener("submit", (event) => {
  const url = form.dataset.send, fields = [...new FormData(form)].filter(([name]) => !SKIPPED_FIELDS.includes(name));
  try {
    key = outbox.add({ queue: url, url, text: form.text.value, fields });
  } catch {
    return; // Storage is unavailable, so the form is posted the ordinary way.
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
// Another tab may send the message, and then removes it from the outbox.
addEventListener("storage", (event) => key && event.key?.endsWith(key) && !event.newValue && location.assign("/messages/"));
