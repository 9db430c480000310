// Messages that the server has not confirmed yet. They are in localStorage, and any tab may send them.
//
// Only the oldest of a conversation is ever sent, and always with the same key. So tabs need no
// lock: two that send at once send the same message, which the server stores once.

import { backOff, member, on, post, emit } from "./server.js";

// One storage item per message, so that two tabs never overwrite each other's.
const PREFIX = `chat:${member}:outbox:`;
// How often a tab looks for messages that a closed or frozen tab left behind.
const SWEEP_EVERY = 10_000;

const sending = new Set();
const retries = new Map();

export function entries(queue) {
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
    const all = names.map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
    all.sort((one, other) => one.order - other.order || one.key.localeCompare(other.key));
    return all.filter((entry) => !queue || entry.queue === queue);
  } catch {
    return []; // Storage is turned off.
  }
}

// `fields` are the rest of its form, as pairs. Throws if the browser cannot store it.
export function add({ queue, url, text, fields, key = newKey() }) {
  save({ queue, url, text, fields, key, order: Math.max(Date.now(), (entries().at(-1)?.order ?? 0) + 1) });
  flush(queue);
  return key;
}

export function discard(key) {
  localStorage.removeItem(PREFIX + key);
  emit("outbox");
}

function save(entry) {
  localStorage.setItem(PREFIX + entry.key, JSON.stringify(entry));
  emit("outbox");
}

function newKey() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");
}

async function flush(queue, failures = 0) {
  if (sending.has(queue)) return;
  sending.add(queue);
  clearTimeout(retries.get(queue));
  retries.delete(queue);
  let entry;
  while ((entry = entries(queue).find((each) => !each.refusal))) {
    try {
      const { conversation } = await post(entry.url, [...(entry.fields ?? []), ["text", entry.text], ["key", entry.key]]);
      failures = 0;
      discard(entry.key);
      emit("sent", { conversation, key: entry.key });
    } catch (failure) {
      if (failure.isTemporary) {
        const wait = Math.max(backOff(failures), Math.min(failure.retryAfter, 60) * 1000);
        retries.set(queue, setTimeout(flush, wait, queue, failures + 1));
        break;
      }
      if (failure.status === 401) break;
      if (localStorage.getItem(PREFIX + entry.key)) save({ ...entry, refusal: { reason: failure.message } });
    }
  }
  sending.delete(queue);
}

export function keepSending() {
  const queues = () => [...new Set(entries().map((entry) => entry.queue))];
  const flushAll = () => queues().forEach((queue) => flush(queue));
  addEventListener("storage", (event) => event.key?.startsWith(PREFIX) && emit("outbox"));
  addEventListener("online", flushAll);
  on(["sync"], flushAll);
  setInterval(() => queues().forEach((queue) => retries.has(queue) || flush(queue)), SWEEP_EVERY);
  flushAll();
}
