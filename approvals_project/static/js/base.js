// What every page does with script. Each page also works without it.
(() => {
  // The server writes times in this zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const root = new URL("../..", document.currentScript.src).pathname;
  if (zone) document.cookie = `tz=${zone}; path=${root}; max-age=31536000; samesite=lax`;

  const openMenus = () => document.querySelectorAll("details.menu[open]");

  document.addEventListener("click", (event) => {
    for (const menu of openMenus()) menu.open = menu.contains(event.target);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });
})();
