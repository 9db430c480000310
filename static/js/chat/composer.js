// The message form, and the pending messages that are shown before the server has them.

import * as outbox from "./outbox.js";
import { member, on } from "./server.js";
import { chat, fromTemplate, goToEnd, keepingPlace } from "./view.js";

const form = document.querySelector(".composer");
const list = document.getElementById("outbox");
// Pending messages' elements, by key. Each stays until the thread shows the stored message.
const lines = new Map();
const arrived = new Set();

const waiting = () => outbox.entries(chat.dataset.queue).filter((entry) => !arrived.has(entry.key));

export const unsentKeys = () => [...new Set([...lines.keys(), ...waiting().map((entry) => entry.key)])];

// `stored` are the keys of messages that the thread now holds.
export function showUnsent(stored = []) {
  for (const key of stored) {
    arrived.add(key);
    drop(key);
  }
  const entries = waiting();
  for (const [key, line] of lines) {
    if (line.matches(".refused") && !entries.some((entry) => entry.key === key)) drop(key);
  }
  for (const { key, text, refusal } of entries) {
    if (!lines.has(key)) {
      const line = list.appendChild(fromTemplate("unsent"));
      line.querySelector("p").textContent = text;
      line.addEventListener("click", (event) => handleChoice(key, event.target.value));
      lines.set(key, line);
    }
    lines.get(key).classList.toggle("refused", Boolean(refusal));
    lines.get(key).querySelector("[data-reason]").textContent = refusal?.reason ?? "";
  }
}

function drop(key) {
  lines.get(key)?.remove();
  lines.delete(key);
}

function handleChoice(key, choice) {
  const entry = waiting().find((each) => each.key === key);
  if (!entry || !choice) return;
  if (choice === "edit") {
    if (!form) return;
    form.text.value = [entry.text, form.text.value].filter(Boolean).join("\n");
    saveDraft();
  }
  if (choice === "retry") outbox.add(entry);
  else outbox.discard(key);
  form?.text.focus();
}

const draftName = () => `chat:${member}:draft:${chat.dataset.queue}`;

function saveDraft() {
  try {
    if (form.text.value) sessionStorage.setItem(draftName(), form.text.value);
    else sessionStorage.removeItem(draftName());
  } catch {
    // The draft then lasts as long as the page.
  }
}

function send(event) {
  const text = form.text.value;
  if (!text.trim()) return event.preventDefault();
  try {
    outbox.add({ queue: chat.dataset.queue, url: `${chat.dataset.url}send/`, text });
  } catch {
    return; // Storage is unavailable, so the form is posted the ordinary way.
  }
  event.preventDefault();
  form.text.value = "";
  form.text.focus();
  saveDraft();
  if (document.getElementById("later")) location.assign(`${chat.dataset.url}?latest`);
  goToEnd();
}

export function startComposer() {
  on(["outbox"], () => keepingPlace(showUnsent));
  if (!form) return;
  form.addEventListener("submit", send);
  form.addEventListener("input", saveDraft);
  // Pressing the button would take the focus, which closes a phone's keyboard.
  form.querySelector("button").addEventListener("mousedown", (event) => event.preventDefault());
  try {
    form.text.value ||= sessionStorage.getItem(draftName()) ?? "";
  } catch {
    // Storage is turned off.
  }
  if (matchMedia("(pointer: fine)").matches) form.text.focus({ preventScroll: true });
}
