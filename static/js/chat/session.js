// When a session ends. Signing out erases what the member has typed. A session that is lost in any
// other way erases nothing: what is unsent goes out when the same member signs in again.

import { entries } from "./outbox.js";
import { member, on, unsentWarning } from "./server.js";

const OWN = `chat:${member}:`;
// Tells the other tabs, each of which holds its own drafts, that it was meant.
const SIGNED_OUT = `signed-out:${member}`;

function withStorage(use) {
  try {
    use();
  } catch {
    // Storage is turned off, so there is nothing in it.
  }
}

function erase(storage, isErased = (name) => name.startsWith(OWN)) {
  for (const name of Object.keys(storage).filter(isErased)) storage.removeItem(name);
}

export function watchSession() {
  withStorage(() => {
    localStorage.removeItem(SIGNED_OUT);
    erase(sessionStorage, (name) => name.startsWith("chat:") && !name.startsWith(OWN));
  });

  let isSigningOut = false;
  document.addEventListener("submit", (event) => {
    if (!event.target.action?.endsWith?.("/logout/")) return;
    if (entries().length && !confirm(unsentWarning)) return event.preventDefault();
    isSigningOut = true;
    withStorage(() => {
      erase(localStorage);
      erase(sessionStorage);
      localStorage.setItem(SIGNED_OUT, "1");
    });
  });

  on(["signed-out"], () => {
    withStorage(() => localStorage.getItem(SIGNED_OUT) && erase(sessionStorage));
    for (const badge of document.querySelectorAll("[data-badge]")) badge.hidden = true;
    if (isSigningOut || !document.querySelector(".thread, #message-tabs, #found-messages")) return;
    document.querySelector("main").replaceChildren();
    location.reload();
  });
}
