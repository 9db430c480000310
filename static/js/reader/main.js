// The reader's conveniences. Every chapter can be read without them.

import { openContentsInPlace } from "./contents.js";
import { watchAppearance } from "./appearance.js";
import { openNotesInPlace } from "./notes.js";
import { pageByKeyboard } from "./paging.js";
import { trackPlace } from "./place.js";
import { hideBarWhileReading, showProgress } from "./progress.js";
import { setVerticalText, text } from "./text.js";

watchAppearance();
openContentsInPlace();
pageByKeyboard();
if (text) {
  setVerticalText();
  openNotesInPlace();
  trackPlace();
  showProgress();
  hideBarWhileReading();
}
