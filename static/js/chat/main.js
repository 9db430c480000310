// Keeps a signed-in member's page up to date. Every page works without it.
// The pages that need thread.js, unsent.js or first-message.js load those themselves.

import { keepSending } from "./outbox.js";
import { coalesced, get, getPage, on, emit } from "./server.js";
import { watchSession } from "./session.js";
import { shareStream } from "./tabs.js";
import { localise } from "./times.js";

const CHANGES = ["delivery", "post", "sent", "deleted", "read", "joined", "left", "sync"];
const { badgeUrl } = document.body.dataset;

const refreshBadges = coalesced(async () => {
  const counts = await get(badgeUrl);
  for (const badge of document.querySelectorAll("[data-badge]")) {
    badge.firstElementChild.textContent = counts[badge.dataset.badge];
    badge.hidden = !counts[badge.dataset.badge];
  }
}, 400);

// An element with an id and `data-live` is replaced by the same element from a fresh copy of the page.
const refreshRegions = coalesced(async () => {
  const regions = document.querySelectorAll("[data-live]");
  if (document.hidden || !regions.length) return;
  const page = await getPage(location.href);
  localise(page);
  for (const region of regions) {
    const fresh = page.getElementById(region.id), focused = document.activeElement.id;
    if (!fresh || fresh.isEqualNode(region)) continue;
    region.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}, 400);

function showOffline(isOffline) {
  for (const banner of document.querySelectorAll("[data-offline]")) banner.hidden = !isOffline;
}

// Fetching the badge is also how a tab learns that its session has ended.
on([...CHANGES, "end", "offline"], refreshBadges);
on(CHANGES, refreshRegions);
document.addEventListener("visibilitychange", refreshRegions);

on(["online", "offline"], (_, name) => showOffline(name === "offline" || !navigator.onLine));
addEventListener("offline", () => emit("offline"));

// Tells the server to leave marking messages read to this script, which knows what is in view.
document.cookie = "marks_read=1; path=/messages/; max-age=86400; samesite=lax";

watchSession();
keepSending();
shareStream();
