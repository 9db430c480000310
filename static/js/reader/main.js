// The reader's conveniences. Every chapter can be read without them.

import { openContentsInPlace } from "./contents.js";
import { keepLook } from "./look.js";
import { openNotesInPlace } from "./notes.js";
import { pageByKeyboard } from "./paging.js";
import { keepPlace } from "./place.js";
import { hideBarWhileReading, showProgress } from "./progress.js";
import { text } from "./text.js";

keepLook();
openContentsInPlace();
pageByKeyboard();
if (text) {
  openNotesInPlace();
  keepPlace();
  showProgress();
  hideBarWhileReading();
}
