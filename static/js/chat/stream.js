// The connection to /events. Its events are only hints: a page fetches whatever it then shows.

import { backOff } from "./server.js";

const EVENTS = ["delivery", "post", "sent", "deleted", "read", "seen", "joined", "left", "sync", "end"];
// Two heartbeats and a little. A dead connection may give no other sign.
const SILENCE = 45_000;

// Keeps a stream open until the function that it returns is called.
export function openStream(pass) {
  let source, timer, failures = 0;

  function hangUp() {
    source?.close();
    clearTimeout(timer);
  }

  function expectMore() {
    clearTimeout(timer);
    timer = setTimeout(fail, SILENCE);
  }

  function fail() {
    hangUp();
    if (failures) pass("offline", {}); // One that comes straight back is not worth a banner.
    timer = setTimeout(connect, backOff(failures++));
  }

  function connect() {
    hangUp();
    source = new EventSource("/events?after=now");
    source.onerror = fail;
    source.addEventListener("ping", expectMore);
    source.addEventListener("sync", () => {
      failures = 0;
      pass("online", {});
    });
    for (const name of EVENTS) {
      source.addEventListener(name, (event) => {
        expectMore();
        pass(name, { conversation: JSON.parse(event.data).conversation });
      });
    }
    expectMore();
  }

  connect();
  addEventListener("online", connect);
  return () => {
    hangUp();
    removeEventListener("online", connect);
  };
}
