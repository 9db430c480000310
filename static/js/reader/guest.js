// A guest's places, which stay in this browser. Storage may be full or switched off.

const KEY = "bookhall-places";
const MAX_PLACES = 50;

/** The latest first. */
export function guestPlaces() {
  try {
    return [...JSON.parse(localStorage.getItem(KEY))];
  } catch {
    return [];
  }
}

/** Without a place, forgets the book. */
export function setGuestPlace(sku, place) {
  const others = guestPlaces().filter((each) => each.sku !== sku);
  const places = place ? [{ sku, ...place }, ...others] : others;
  try {
    localStorage.setItem(KEY, JSON.stringify(places.slice(0, MAX_PLACES)));
  } catch {
    // Reading goes on without it.
  }
}
