// The counter's screen. A scanner types faster than a page loads, so each action joins a queue,
// the scan box keeps the focus, and only the sheet below it is replaced.

const scanForm = document.querySelector("#scan");
const box = scanForm.elements.code;
const sheet = document.querySelector("#sheet");
const problems = document.querySelector("#problems");

// Each is a function that gives the form data to send, or nothing.
const queue = [];
let isSending = false;

const choices = () => sheet.querySelector(".choices");
const mustChoose = () => sheet.querySelector("[data-must-choose]");

function enqueue(action, { first = false } = {}) {
  if (first) queue.unshift(action);
  else queue.push(action);
  sendNext();
}

async function sendNext() {
  // Later scans wait for the answer to "Which one is it?", or that book would be left out.
  if (isSending || !queue.length || mustChoose()) return;
  const data = queue.shift()();
  isSending = true;
  if (data) await send(data);
  isSending = false;
  sendNext();
}

async function send(body) {
  try {
    const response = await fetch(sheet.firstElementChild.dataset.action, {
      method: "POST",
      headers: { "X-Counter": "1" },
      body,
      signal: AbortSignal.timeout(120_000),
    });
    if (!response.ok || response.redirected) throw new Error(response.statusText);
    show(await response.text(), body.get("action"));
  } catch {
    const note = document.createElement("p");
    note.className = "errornote";
    note.textContent = problems.dataset.offline + (body.get("code") || body.get("action"));
    report(note);
  }
}

function show(html, action) {
  const typed = sheet.querySelector('[data-key="F3"]')?.value;
  const hadFocus = sheet.contains(document.activeElement);
  sheet.innerHTML = html;
  history.replaceState(null, "", sheet.firstElementChild.dataset.url);
  const field = sheet.querySelector('[data-key="F3"]');
  if (field && typed) field.value = typed;
  const problem = sheet.querySelector(".errornote");
  if (problem) report(problem);
  // After a delivery or a count, the unknown codes are a list of what is left to do.
  else if (["cash", "card", "discard"].includes(action)) problems.replaceChildren();
  // Not while the next code is coming in: its Enter would choose.
  if (choices() && !box.value) choices().querySelector("button").focus();
  else if (hadFocus) box.focus();
}

function cancelPayment() {
  queue.splice(0, queue.length, ...queue.filter((action) => !action.finishes));
}

// A problem stays on the screen through later scans, and cancels a payment that was queued.
function report(note) {
  problems.append(note);
  cancelPayment();
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 220 });
  tone.connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(audio.currentTime + 0.25);
}

// The button is looked up when its turn comes, so that it sends the total after the scans before it.
function press(selector) {
  const action = () => {
    if (choices()) return choices().querySelector("button").focus();
    const button = sheet.querySelector(selector);
    return button?.form.reportValidity() && new FormData(button.form, button);
  };
  action.finishes = true;
  enqueue(action);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form !== scanForm && !sheet.contains(form)) return;
  event.preventDefault();
  const data = new FormData(form, event.submitter);
  if (form === scanForm) {
    if (box.value.trim()) enqueue(() => data);
    box.value = "";
    (mustChoose()?.querySelector("button") ?? box).focus();
    return;
  }
  box.focus();
  if (form === choices()) {
    form.remove();
    enqueue(() => data, { first: true });
  } else if (event.submitter?.dataset.key) press(`[data-key="${event.submitter.dataset.key}"]`);
  else enqueue(() => data);
});

sheet.addEventListener("change", ({ target }) => {
  if (target.name === "quantity") target.form.requestSubmit(target.form.querySelector('[value="set"]'));
});

sheet.addEventListener("click", (event) => {
  if (!event.target.closest("[data-print]")) return;
  event.preventDefault();
  window.print();
});

// Enter ends a field. A barcode at its end was scanned while the field had the focus.
function leave(field) {
  const [barcode] = field.value.match(/97[89]\d{10}(\d{5})?$|\d{13}$/) ?? [];
  if (barcode) field.value = field.value.slice(0, -barcode.length) || field.defaultValue;
  box.focus();
  if (!barcode) return;
  box.value = barcode;
  scanForm.requestSubmit();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "F2" || key === "F4") {
    if (!event.repeat) press(`button[data-key="${key}"]`);
    box.focus();
  } else if (key === "F3") sheet.querySelector('[data-key="F3"]')?.focus();
  else if (key === "F9") sheet.querySelector("[data-print]")?.click();
  else if (key === "Enter" && target.matches("#sheet input")) leave(target);
  else if (key === "Escape") {
    cancelPayment();
    if (choices()) choices().remove();
    else problems.replaceChildren();
    box.value = "";
    box.focus();
    sendNext();
  } else if (choices() && (key === "ArrowDown" || key === "ArrowUp")) {
    const buttons = [...choices().querySelectorAll("button")];
    const next = buttons.indexOf(target) + (key === "ArrowDown" ? 1 : -1);
    buttons.at(next % buttons.length).focus();
  } else {
    // A scan always goes to the box, so its Enter never presses whichever button has the focus.
    if (key.length === 1 && key !== " " && !target.matches("input")) box.focus();
    return;
  }
  event.preventDefault();
});
