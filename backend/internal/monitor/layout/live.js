// Fetches a live page again and swaps it in, unless that would disturb its reader.
(async () => {
  const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));
  const part = (page, name) => page.querySelector(name);
  let pressed = false, shown = part(document, "main").innerHTML;
  addEventListener("pointerdown", () => { pressed = true; });
  for (const name of ["pointerup", "pointercancel", "pointermove"]) addEventListener(name, e => { pressed = e.buttons > 0; });
  const busy = () => document.hidden || pressed || !getSelection().isCollapsed;

  const swap = page => {
    const old = part(document, "main"), fresh = part(page, "main");
    if (!part(page, "header[data-live]")) part(document, "header").replaceWith(part(page, "header"));
    if (fresh.innerHTML === shown) return;
    shown = fresh.innerHTML;
    for (const details of old.querySelectorAll("details[id]")) page.getElementById(details.id)?.toggleAttribute("open", details.open);
    const scrollers = main => [...main.querySelectorAll(".card, pre")];
    const scrolled = scrollers(old).map(e => [e.scrollLeft, e.scrollTop]);
    const focused = [...old.querySelectorAll("a, summary")].indexOf(document.activeElement);
    old.replaceWith(fresh);
    scrollers(fresh).forEach((e, i) => scrolled[i] && e.scrollTo(...scrolled[i]));
    fresh.querySelectorAll("a, summary")[focused]?.focus({preventScroll: true});
  };

  // A page that is slow to render is fetched less often, since rendering takes CPU time from the job.
  for (let took = 0; part(document, "header[data-live]");) {
    await sleep(Math.max(1000, 10 * took));
    if (busy()) continue;
    const start = performance.now();
    const text = await fetch(location.origin + location.pathname + location.search).then(r => r.text(), () => "");
    const page = new DOMParser().parseFromString(text, "text/html"), pulse = part(document, "#pulse");
    const reached = part(page, "main") !== null;
    pulse.textContent = reached ? "live" : "no longer reachable";
    pulse.classList.toggle("lost", !reached);
    if (reached && !busy()) swap(page);
    took = Math.min(performance.now() - start, 1000);
  }
})();
