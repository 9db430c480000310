// The contents page, shown as a drawer. It is fetched when asked for, since it may be long.

export function openContentsInPlace() {
  const drawer = document.getElementById("contents");
  if (!drawer) return;
  drawer.addEventListener("click", (event) => {
    if (event.target === drawer || event.target.closest("a")) drawer.close();
  });
  for (const link of document.querySelectorAll("[data-opens-contents]")) {
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      open(drawer, link.href).catch(() => location.assign(link.href));
    });
  }
}

async function open(drawer, address) {
  const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  const links = [...page.getElementById("chapters").querySelectorAll("a")];
  drawer.lastElementChild.replaceChildren(page.getElementById("chapters"));
  const here = links.find((link) => link.pathname === location.pathname);
  for (const link of links) link.ariaCurrent = link === here ? "page" : null;
  drawer.showModal();
  here?.scrollIntoView({ block: "center" });
  here?.focus();
}
