// "Continue reading" for a guest, from the places in this browser.

import { guestPlaces } from "./guest.js";

const section = document.getElementById("continue");
const pattern = section.querySelector("template").content;

for (const place of guestPlaces().filter(({ percent }) => percent < 100).slice(0, 3)) {
  const item = pattern.cloneNode(true);
  item.querySelector("a").href = `${place.url}?chapter=${place.chapter}`;
  item.querySelector(".row-title").textContent = place.book;
  item.querySelector(".muted").textContent = place.title;
  item.querySelector("progress").value = place.percent;
  section.querySelector("ul").append(item);
  section.hidden = false;
}
