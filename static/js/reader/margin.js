// What a signed-in member has in a published chapter.

import { on } from "../chat/server.js";
import { showComments } from "./comments.js";
import { showHighlights } from "./highlights.js";
import { watchSelection } from "./selection.js";

showHighlights();
showComments();
watchSelection();
on(["signed-out"], () => {
  CSS.highlights?.clear();
  document.getElementById("signed-out").hidden = false;
  for (const problem of document.querySelectorAll("dialog [role=alert]")) {
    problem.textContent = document.querySelector("#signed-out span").textContent;
    problem.hidden = false;
  }
});
