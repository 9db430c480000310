// Goes to the reader's place, and reports it as they read.

import { guestPlaces, setGuestPlace } from "./guest.js";
import {
  beginningOf,
  currentParagraph,
  hasEnded,
  paragraphs,
  shareOfBook,
  showParagraph,
  text,
} from "./text.js";

const SAVE_EVERY_MS = 3000;
const page = text?.dataset;
const { member } = document.body.dataset;
const offer = document.getElementById("moved");
const tab = Math.random().toString(36).slice(2);

// Times follow the server's clock, so that a device with a wrong clock is not at an advantage.
const [navigation] = performance.getEntriesByType("navigation");
const isFromCache = navigation?.type === "back_forward" && !navigation.transferSize;
const clockError = isFromCache ? storedClockError() : Date.parse(page?.now) - Date.now();
const now = () => new Date(Date.now() + clockError + 1).toISOString();

let knownAt = page?.now;
let unsaved = null;
let timer = null;
let hasReachedEnd = false;
let settledY = 0;
let lastScrollY = 0; // Tells scrolling by the reader from scrolling by this script.

export function trackPlace() {
  if ("draft" in page) return;
  storedClockError(clockError);
  const local = placeOnDevice();
  const isHere = local?.chapter === page.chapter && (local.member || !(page.paragraph > 1));
  const isResuming = location.hash === "#resume" || (local?.member && location.hash === "#place");
  if (local && local.chapter !== page.chapter && isResuming) {
    location.replace(`${page.resumeUrl}?chapter=${local.chapter}`);
    return;
  }
  // A guest who has signed in hands the place over to the server.
  if (local && page.saveUrl && !local.member) setGuestPlace(page.sku, null);

  const paragraph = isHere ? findAgain(local) : Number(page.paragraph);
  const isElsewhere = page.saveUrl ? "elsewhere" in page : local && !isReadingOn(local);
  arriveAt(paragraph);
  const isLookingUp = location.hash === "#at" && paragraph > 1;
  if ((isElsewhere && !isHere) || isLookingUp) offer.hidden = false;
  else if (isHere || !page.paragraph) recordPlace();
  // A chapter too short to scroll is read once it has been looked at.
  setTimeout(() => scrollY === 0 && hasEnded() && !document.hidden && recordPlace(), SAVE_EVERY_MS);

  addEventListener("scroll", onScroll, { passive: true });
  for (const event of ["beforeunload", "pagehide", "online"]) addEventListener(event, save);
  document.addEventListener("visibilitychange", save);
  offer.querySelector("button").addEventListener("click", stayHere);
  document.addEventListener("submit", (event) => {
    if (event.target.matches("#chapters form[method=post]")) unsaved = null;
  });
}

function storedClockError(error) {
  try {
    if (error !== undefined) sessionStorage.setItem("bookhall-clock", error);
    return Number(sessionStorage.getItem("bookhall-clock"));
  } catch {
    return 0;
  }
}

// A guest's, or one of this member's that could not be saved and is still their latest.
function placeOnDevice() {
  const local = guestPlaces().find((place) => place.sku === page.sku);
  if (!local?.member || !page.saveUrl) return local;
  if (local.member === member && !(Date.parse(page.readAt) > Date.parse(local.at))) return local;
  if (local.member === member) setGuestPlace(page.sku, null);
  return undefined;
}

function isReadingOn(local) {
  const previous = document.querySelector("a[rel=prev]")?.getAttribute("href");
  const isGlance = new URLSearchParams(location.search).has("at");
  return previous === `../${local.chapter}/` && !isGlance;
}

function findAgain({ paragraph, beginning }) {
  if (beginningOf(paragraph) === beginning) return paragraph;
  return paragraphs.findIndex((_, index) => beginningOf(index + 1) === beginning) + 1 || paragraph;
}

function arriveAt(paragraph) {
  const isAsked = ["#place", "#resume"].includes(location.hash);
  if (isAsked || (location.search && !location.hash)) history.replaceState(null, "", location.pathname);
  lastScrollY = scrollY;
  // After Back the browser restores the position itself, and a link's own target wins.
  if (!paragraph || location.hash || navigation?.type === "back_forward") return;
  history.scrollRestoration = "manual";
  let isTouched = false;
  for (const event of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(event, () => (isTouched = true), { once: true, passive: true });
  }
  const go = () => {
    showParagraph(paragraph);
    settledY = lastScrollY = scrollY;
  };
  go();
  // Pictures above it may have loaded and pushed it down.
  addEventListener("load", () => {
    if (!isTouched) {
      go();
      if (unsaved) recordPlace();
    }
    history.scrollRestoration = "auto";
  });
}

function onScroll() {
  const moved = Math.abs(scrollY - lastScrollY);
  if (!offer.hidden) {
    // Reading on counts as choosing "Stay here".
    if (moved > 3 * innerHeight) stayHere();
  } else if (moved > 2) {
    lastScrollY = scrollY;
    // A long jump counts only once they stay there, since it would unlock the comments on its way.
    const isJump = scrollY - settledY > 4 * innerHeight;
    if (isJump) timer = clearTimeout(timer);
    recordPlace();
    // Save at once, since the next page may have to show the book as read.
    if (unsaved.ended && !hasReachedEnd && !isJump) {
      hasReachedEnd = true;
      save();
    }
  }
}

function stayHere() {
  offer.hidden = true;
  knownAt = now();
  recordPlace();
  save();
}

function recordPlace() {
  if (!offer.hidden) return;
  unsaved = { paragraph: currentParagraph(), ended: hasEnded(), read_at: now() };
  timer ??= setTimeout(save, SAVE_EVERY_MS);
}

async function save() {
  clearTimeout(timer);
  const update = unsaved;
  timer = unsaved = null;
  if (!update) return;
  settledY = scrollY;
  const { paragraph, read_at: at } = update;
  const beginning = beginningOf(paragraph);
  const { chapter, title, book, resumeUrl: url } = page;
  const percent = Math.floor(100 * shareOfBook());
  const local = { paragraph, beginning, chapter, title, book, url, percent, member, at };
  if (!page.saveUrl) return setGuestPlace(page.sku, local);
  const response = await fetch(page.saveUrl, {
    method: "POST",
    keepalive: true,
    headers: { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "" },
    body: new URLSearchParams({ ...update, text: beginning, tab, known_at: knownAt, member }),
  }).catch(() => null);
  // A refusal in JSON is for another reason, such as a refund.
  const isJson = response?.headers.get("Content-Type")?.includes("json");
  const isSignedOut = response?.status === 401 || ([403, 404].includes(response?.status) && !isJson);
  document.getElementById("signed-out").hidden = !isSignedOut;
  if (!response || response.status >= 500 || isSignedOut) {
    unsaved ??= update;
    setGuestPlace(page.sku, local);
  } else if (response.status === 409) {
    offer.hidden = false;
    unsaved = null;
  } else {
    if (placeOnDevice()) setGuestPlace(page.sku, null);
    text.dispatchEvent(new Event("place-saved"));
  }
}
