// One tab leads: it holds the stream, and passes on what it hears. The others keep asking whether
// it is there, and the latest claim wins. A Web Lock would not do: plain HTTP has none, and a
// frozen tab keeps its lock.

import { member, on, tell } from "./server.js";
import { openStream } from "./stream.js";

const ASK_EVERY = 3000;
const PATIENCE = 1000;
// Time for a rival claim to arrive, before a stream is opened.
const SETTLING = 150;

let channel, asking, waiting, opening, closeStream;
let ownClaim = null; // While this tab leads.
let latestClaim = 0;
let state = "online";
let isSignedOut = false;

function pass(name, detail) {
  if (name === "online" || name === "offline") state = name;
  channel.postMessage({ type: "news", name, detail });
  tell(name, detail);
}

function ask(patience) {
  if (ownClaim || waiting) return;
  channel.postMessage({ type: "ask" });
  waiting = setTimeout(lead, patience);
}

function stopWaiting() {
  clearTimeout(waiting);
  waiting = null;
}

function lead() {
  stopWaiting();
  ownClaim = latestClaim = Math.max(Date.now(), Math.ceil(latestClaim)) + Math.random();
  answer();
  opening = setTimeout(() => (closeStream = openStream(pass)), SETTLING);
}

function answer() {
  channel.postMessage({ type: "claim", claim: ownClaim, state });
}

function resign() {
  clearTimeout(opening);
  closeStream?.();
  ownClaim = closeStream = null;
}

function hear({ data }) {
  if (data.type === "news") return tell(data.name, data.detail);
  if (data.type === "gone") return ask(SETTLING);
  if (data.type === "ask" || ownClaim > data.claim) return ownClaim && answer();
  resign();
  stopWaiting();
  tell((state = data.state));
  // Something may have happened between the making of this page and its joining.
  if (!latestClaim) tell("sync");
  latestClaim = data.claim;
}

function join() {
  if (channel || isSignedOut) return;
  latestClaim = 0;
  channel = new BroadcastChannel(`bookhall:${member}`);
  channel.onmessage = hear;
  // A leader repeats its claim, since a frozen tab may not have heard that it was replaced.
  asking = setInterval(() => (ownClaim ? answer() : ask(PATIENCE)), ASK_EVERY);
  ask(SETTLING);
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
  document.addEventListener("visibilitychange", () => channel && ask(PATIENCE));
  on(["signed-out"], () => {
    isSignedOut = true;
    channel?.postMessage({ type: "news", name: "end", detail: {} });
    leave();
  });
  join();
}
