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
let lastScrollY = 0; // Tells scrolling by the reader from scrolling by this script.

export function trackPlace() {
  if ("draft" in page) return;
  storedClockError(clockError);
  const local = guestPlaces().find((place) => place.sku === page.sku);
  const isHere = local?.chapter === page.chapter && !(page.paragraph > 1);
  if (local && !isHere && location.hash === "#resume") {
    location.replace(`${page.resumeUrl}?chapter=${local.chapter}`);
    return;
  }
  // A guest who has signed in hands the place over to the server.
  if (local && page.saveUrl) setGuestPlace(page.sku, null);

  const paragraph = isHere ? findAgain(local) : Number(page.paragraph);
  arriveAt(paragraph);
  const isElsewhere = "elsewhere" in page || (local && !isHere && !page.saveUrl);
  if (isElsewhere && !cameFromThisBook()) offer.hidden = false;
  else if (isHere || !page.paragraph) recordPlace();
  // A chapter too short to scroll is read once it has been looked at.
  setTimeout(() => scrollY === 0 && hasEnded() && !document.hidden && recordPlace(), SAVE_EVERY_MS);

  addEventListener("scroll", onScroll, { passive: true });
  for (const event of ["beforeunload", "pagehide", "online"]) addEventListener(event, save);
  document.addEventListener("visibilitychange", save);
  offer.querySelector("button").addEventListener("click", stayHere);
  document.addEventListener("submit", (event) => {
    if (event.target.matches("#chapters form")) unsaved = null;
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

function cameFromThisBook() {
  const book = location.origin + page.resumeUrl;
  return navigation?.type === "navigate" && document.referrer.startsWith(book);
}

function findAgain({ paragraph, beginning }) {
  if (beginningOf(paragraph) === beginning) return paragraph;
  return paragraphs.findIndex((_, index) => beginningOf(index + 1) === beginning) + 1 || paragraph;
}

function arriveAt(paragraph) {
  const isAsked = ["#place", "#resume"].includes(location.hash);
  if (isAsked) history.replaceState(null, "", location.pathname);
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
    lastScrollY = scrollY;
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
    recordPlace();
    // Save at once, since the next page may have to show the book as read.
    if (unsaved.ended && !hasReachedEnd) {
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
  const beginning = beginningOf(update.paragraph);
  if (!page.saveUrl) {
    const { chapter, title, book, resumeUrl: url } = page;
    const percent = Math.floor(100 * shareOfBook());
    const { paragraph } = update;
    setGuestPlace(page.sku, { paragraph, beginning, chapter, title, book, url, percent });
    return;
  }
  const response = await fetch(page.saveUrl, {
    method: "POST",
    keepalive: true,
    headers: { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "" },
    body: new URLSearchParams({ ...update, text: beginning, tab, known_at: knownAt }),
  }).catch(() => null);
  if (!response || response.status >= 500) {
    unsaved ??= update;
  } else if (response.status === 409) {
    offer.hidden = false;
    unsaved = null;
  }
}
