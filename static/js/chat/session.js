// Handles the end of a session. Signing out erases what the member has typed. A session that ends
// in any other way erases nothing: unsent messages go out when the same member signs in again.

import { entries } from "./outbox.js";
import { member, on, unsentWarning } from "./server.js";

const OWN = `chat:${member}:`;
// Tells the other tabs, which each hold their own drafts, that the sign-out was deliberate.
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
