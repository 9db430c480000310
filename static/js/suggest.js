// Makes the header's search form an ARIA combobox. Without this file it is a plain form.

document.querySelectorAll("form[data-suggestions]").forEach((form) => {
  const PAUSE_MS = 120;
  const input = form.elements.q;
  const list = form.querySelector("[role=listbox]");
  const announcer = form.querySelector("[aria-live]");
  let typed = input.value;
  let active = null;
  let timer, request;

  input.autocomplete = "off";
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  show("");

  function show(html) {
    highlight(null);
    list.innerHTML = html.trim();
    list.hidden = !list.firstElementChild;
    input.setAttribute("aria-expanded", !list.hidden);
    announcer.textContent = list.firstElementChild?.dataset.summary ?? "";
  }

  // An answer still on its way is for text that is no longer in the box.
  function stopAsking() {
    clearTimeout(timer);
    request?.abort();
  }

  function close() {
    stopAsking();
    show("");
  }

  async function ask() {
    stopAsking();
    typed = input.value;
    const { signal } = (request = new AbortController());
    const address = `${form.dataset.suggestions}?${new URLSearchParams({ q: typed })}`;
    const html = await fetch(address, { signal })
      .then((response) => (response.ok ? response.text() : ""))
      .catch(() => "");
    if (!signal.aborted) show(html);
  }

  function highlight(option) {
    active?.removeAttribute("aria-selected");
    active = option;
    input.removeAttribute("aria-activedescendant");
    if (!option) return;
    option.setAttribute("aria-selected", "true");
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  // The box itself is a stop between the last option and the first.
  function move(step) {
    stopAsking();
    const stops = [null, ...list.querySelectorAll("[role=option]")];
    highlight(stops.at((stops.indexOf(active) + step) % stops.length));
    input.value = active?.dataset.text ?? typed;
  }

  input.addEventListener("input", () => {
    stopAsking();
    highlight(null);
    typed = input.value;
    timer = setTimeout(ask, PAUSE_MS);
  });

  input.addEventListener("keydown", (event) => {
    // These keys belong to the input method; Safari reports that only as key code 229.
    if (event.isComposing || event.keyCode === 229) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      list.hidden ? ask() : move(step);
    } else if (event.key === "Enter" && active) {
      active.click();
    } else if (event.key === "Escape" && !list.hidden) {
      input.value = typed;
      close();
    } else {
      if (event.key === "Escape") stopAsking();
      return;
    }
    event.preventDefault();
  });

  input.addEventListener("focus", ask);
  input.addEventListener("click", () => list.hidden && ask());
  input.addEventListener("blur", close);
  form.addEventListener("submit", close);
  // Back must not bring up a list that was made for whoever was signed in before.
  addEventListener("pagehide", close);

  // The shop learns which book was opened after a search, from the list or from the results.
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("#suggestions a, [data-query] a.card");
    if (!link) return;
    const q = list.contains(link) ? typed : link.closest("[data-query]").dataset.query;
    const sku = decodeURIComponent(link.pathname.split("/").at(-2));
    navigator.sendBeacon(form.dataset.opened, new URLSearchParams({ q, sku }));
  });

  // The focus stays in the box, or the list would close before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => {
    const option = event.target.closest("[data-text]");
    if (!option) return;
    input.blur(); // Ends any composition, which would otherwise write over the choice.
    input.value = option.dataset.text;
    form.requestSubmit();
  });
});
