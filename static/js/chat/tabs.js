// Leader election among tabs. The leader holds the stream and broadcasts its events. The others poll
// it, and the latest claim wins. Web Locks would not work: they are unavailable on plain HTTP, and a
// frozen tab keeps its lock.

import { member, on, emit } from "./server.js";
import { openStream } from "./stream.js";

const ASK_EVERY = 3000;
const REPLY_TIMEOUT = 1000;
// Time for a rival claim to arrive, before a stream is opened.
const ELECTION_DELAY = 150;

let channel, asking, waiting, opening, closeStream;
let ownClaim = null; // Set while this tab is the leader.
let latestClaim = 0;
let state = "online";
let isSignedOut = false;

function broadcast(name, detail) {
  if (name === "online" || name === "offline") state = name;
  channel.postMessage({ type: "news", name, detail });
  emit(name, detail);
}

function ask(timeout) {
  if (ownClaim || waiting) return;
  channel.postMessage({ type: "ask" });
  waiting = setTimeout(lead, timeout);
}

function stopWaiting() {
  clearTimeout(waiting);
  waiting = null;
}

function lead() {
  stopWaiting();
  ownClaim = latestClaim = Math.max(Date.now(), Math.ceil(latestClaim)) + Math.random();
  announceClaim();
  opening = setTimeout(() => (closeStream = openStream(broadcast)), ELECTION_DELAY);
}

function announceClaim() {
  channel.postMessage({ type: "claim", claim: ownClaim, state });
}

function resign() {
  clearTimeout(opening);
  closeStream?.();
  ownClaim = closeStream = null;
}

function onMessage({ data }) {
  if (data.type === "news") return emit(data.name, data.detail);
  if (data.type === "gone") return ask(ELECTION_DELAY);
  if (data.type === "ask" || ownClaim > data.claim) return ownClaim && announceClaim();
  resign();
  stopWaiting();
  emit((state = data.state));
  // Something may have happened between rendering this page and joining the channel.
  if (!latestClaim) emit("sync");
  latestClaim = data.claim;
}

function join() {
  if (channel || isSignedOut) return;
  latestClaim = 0;
  channel = new BroadcastChannel(`bookhall:${member}`);
  channel.onmessage = onMessage;
  // A leader repeats its claim, since a frozen tab may have missed that it was replaced.
  asking = setInterval(() => (ownClaim ? announceClaim() : ask(REPLY_TIMEOUT)), ASK_EVERY);
  ask(ELECTION_DELAY);
}

// An open channel or stream would also keep the page out of the back-forward cache.
function leave() {
  if (ownClaim) channel.postMessage({ type: "gone" });
  resign();
  stopWaiting();
  clearInterval(asking);
  channel?.close();
  channel = null;
}

export function shareStream() {
  addEventListener("pagehide", leave);
  addEventListener("pageshow", join);
  document.addEventListener("freeze", leave);
  document.addEventListener("resume", join);
  document.addEventListener("visibilitychange", () => channel && ask(REPLY_TIMEOUT));
  on(["signed-out"], () => {
    isSignedOut = true;
    channel?.postMessage({ type: "news", name: "end", detail: {} });
    leave();
  });
  join();
}
