// The connection to /events. Its events are only hints: a page fetches whatever it then shows.

import { backOff } from "./server.js";

const EVENTS = ["delivery", "post", "comment", "sent", "deleted", "read", "seen", "joined", "left", "sync", "end"];
// Long enough to have missed two pings. A dead connection may give no other sign.
const SILENCE_TIMEOUT = 45_000;

// Keeps a stream open until the function that it returns is called.
export function openStream(broadcast) {
  let source, timer, failures = 0;

  function disconnect() {
    source?.close();
    clearTimeout(timer);
  }

  function resetTimeout() {
    clearTimeout(timer);
    timer = setTimeout(fail, SILENCE_TIMEOUT);
  }

  function fail() {
    disconnect();
    if (failures) broadcast("offline", {}); // No banner for the first failure.
    timer = setTimeout(connect, backOff(failures++));
  }

  function connect() {
    disconnect();
    source = new EventSource("/events?after=now");
    source.onerror = fail;
    source.addEventListener("ping", resetTimeout);
    source.addEventListener("sync", () => {
      failures = 0;
      broadcast("online", {});
    });
    for (const name of EVENTS) {
      source.addEventListener(name, (event) => {
        resetTimeout();
        broadcast(name, { conversation: JSON.parse(event.data).conversation });
      });
    }
    resetTimeout();
  }

  connect();
  addEventListener("online", connect);
  return () => {
    disconnect();
    removeEventListener("online", connect);
  };
}
