// Conveniences only: every page works without this file.

const onTouchScreen = matchMedia("(pointer: coarse)").matches;

// On a phone, the field that was refused may be screens below the top of its form.
document.querySelector('main [aria-invalid="true"]')?.focus();

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus();
  const form = event.target.closest?.(".composer");
  // Enter also ends a word in an input method; Safari reports that only as key code 229.
  const composing = event.isComposing || event.keyCode === 229;
  const sends = event.key === "Enter" && !event.shiftKey && !composing && !onTouchScreen;
  if (form && sends && event.target.matches("textarea")) {
    event.preventDefault();
    if (event.target.value.trim()) form.requestSubmit();
  }
});

document.addEventListener("click", (event) => closeMenus(event.target.closest(".menu")));

// The second tap of a double tap may land on the page that the first one loaded.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest('form[action*="/cart/add/"]')) event.preventDefault();
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu !== except) menu.open = false;
  }
}

document.addEventListener("htmx:afterSettle", (event) => {
  // The chip that had the focus is gone.
  if (event.target.id === "browse") event.target.querySelector("h1").focus({ preventScroll: true });
});

// If a boosted link fails, follow it plainly, so that the visitor sees why.
for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(failure, (event) => {
    if (event.target.href) location.assign(event.target.href);
  });
}
