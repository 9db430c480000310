// An open conversation: fetches what follows the last message it shows, and marks what is seen.

import { showUnsent, startComposer, unsentKeys } from "./composer.js";
import { coalesced, get, getPage, on, post } from "./server.js";
import { localise } from "./times.js";
import * as view from "./view.js";

const { chat, thread } = view;
const EVENTS = ["delivery", "post", "sent", "deleted", "read", "seen", "left"];
const MAX_KEYS = 50;
const byId = (id) => document.getElementById(id);

let wantsLater = false;

const refresh = coalesced(async () => {
  const { url, first, last } = chat.dataset;
  const keys = unsentKeys().slice(0, MAX_KEYS), stays = byId("later") && !wantsLater;
  const query = new URLSearchParams([["first", first], ["last", last], ...keys.map((key) => ["key", key])]);
  let update;
  try {
    update = await get(`${url}updates/?${query}${stays ? "&stay" : ""}`);
  } catch (failure) {
    if (failure.status === 404) location.replace(document.querySelector("#chat-head a").href);
    showUnsent();
    throw failure;
  }
  if (!update.conversation) return showUnsent();
  // The response may hold a message written since the request, which would then be shown twice.
  if (unsentKeys().slice(0, MAX_KEYS).some((key) => !keys.includes(key))) return void refresh();
  show(update, stays);
});

function show(update, stays) {
  const isFirst = !chat.dataset.conversation;
  const added = Object.assign(document.createElement("template"), { innerHTML: update.html }).content;
  const hasEvent = added.querySelector(".event");
  const { conversation, url, last, read } = update;
  Object.assign(chat.dataset, { conversation, url, last, read });
  view.keepingPlace(() => {
    thread.append(added);
    localise(chat);
    update.deleted.forEach(view.showDeleted);
    view.showSeen(update.seen);
    showUnsent(update.stored);
    if (!update.has_later) byId("later")?.remove();
  });
  if (!stays) wantsLater = false;
  if (isFirst) history.replaceState(null, "", url);
  if (isFirst || hasEvent || byId("chat-head").dataset.muted !== String(update.is_muted)) refreshHead();
  if (update.has_later && !byId("later")) refresh();
  markRead();
}

const refreshHead = coalesced(async () => {
  const fresh = (await getPage(chat.dataset.url)).getElementById("chat-head");
  byId("chat-head").replaceWith(fresh);
});

const markRead = coalesced(async () => {
  const upto = Number(view.lastInView()?.dataset.seq ?? 0), read = Number(chat.dataset.read);
  byId("to-newest").hidden = Math.max(upto, read) >= Number(chat.dataset.last);
  if (document.hidden || upto <= read) return;
  chat.dataset.read = (await post(`${chat.dataset.url}read/`, { upto })).read;
}, 300);

const showEarlier = coalesced(async () => {
  if (!byId("earlier")) return;
  const page = await getPage(`${chat.dataset.url}?before=${chat.dataset.first}`);
  const earlier = page.getElementById("earlier"), hadFocus = byId("earlier").contains(document.activeElement);
  chat.dataset.first = page.getElementById("chat").dataset.first;
  view.keepingPlace(() => {
    thread.prepend(...page.getElementById("thread").children);
    localise(chat);
    if (earlier) byId("earlier").firstElementChild.href = earlier.firstElementChild.getAttribute("href");
    else byId("earlier").remove();
  });
  if (hadFocus && !earlier) chat.focus({ preventScroll: true });
});

function onPagingClick(event) {
  if (event.target.matches("#earlier .button")) {
    showEarlier();
  } else if (event.target.matches("#later .button")) {
    wantsLater = true;
    refresh();
  } else return;
  event.preventDefault();
}

async function deleteMessage(event) {
  event.preventDefault();
  try {
    await post(event.target.action, {});
    refresh();
  } catch {
    event.target.submit(); // The resulting page explains the failure.
  }
}

thread.querySelector("[autofocus]")?.scrollIntoView({ block: "start" });
startComposer();
on(EVENTS, ({ conversation }) => {
  if (!chat.dataset.conversation || String(conversation) === chat.dataset.conversation) refresh();
});
on(["sync", "offline"], refresh);
// Another tab may have sent a message that this one shows as pending.
addEventListener("storage", (event) => event.newValue === null && unsentKeys().length && refresh());
document.addEventListener("visibilitychange", markRead);
chat.addEventListener("scroll", markRead, { passive: true });
chat.addEventListener("click", onPagingClick);
thread.addEventListener("submit", deleteMessage);
byId("to-newest").addEventListener("click", view.goToEnd);
if (unsentKeys().length) refresh();
markRead();
