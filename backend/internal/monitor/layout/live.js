// Keeps a live page up to date, and says so whenever the page is not. web/watchers.go has the server's side.
(async () => {
  const interval = 1000, overdueAfter = 3000, abandonAfter = 30000;
  const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));
  const subjectOf = page => page.querySelector("[data-subject]")?.dataset.subject;
  const subject = subjectOf(document), watcher = Math.random().toString(36).slice(2);
  const ask = (wish, options) =>
    fetch(location.origin + location.pathname + location.search, {headers: {"Vonk-Watch": `${wish} ${watcher}`}, ...options});
  const leave = () => ask("leave", {keepalive: true}).catch(() => {});

  // An update would end a selection, or take a link from under a click.
  let pressed = false;
  for (const name of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) addEventListener(name, e => { pressed = e.buttons > 0; });
  const selecting = () => !getSelection().isCollapsed;
  const inUse = () => pressed || selecting();

  // trouble says why the page is out of date, or is empty.
  let trouble = "";
  const showPulse = (why = trouble) => {
    trouble = why;
    const pulse = document.getElementById("pulse"), text = trouble || (selecting() ? "paused while text is selected" : "live");
    if (pulse && pulse.textContent !== text) Object.assign(pulse, {textContent: text, className: text === "live" ? "pulse" : "pulse stale"});
  };

  // Idiomorph matches elements by id. A link's id is made from its target, so the link that has the focus
  // never turns into another.
  const identifyLinks = page => {
    const taken = new Set();
    for (const link of page.querySelectorAll('a[href]:not([id], [tabindex="-1"])')) {
      let id = `${link.closest("[id]")?.id}>${link.getAttribute("href")}`;
      while (taken.has(id)) id += "+";
      taken.add(link.id = id);
    }
  };
  const callbacks = {
    beforeAttributeUpdated: name => name !== "open" && name !== "value", // these are the reader's
    beforeNodeMorphed: (old, fresh) => {
      if (old.isEqualNode(fresh)) return false;
      if (!old.hasAttribute?.("data-replace")) return true;
      old.replaceChildren(...fresh.childNodes); // matching thousands of siblings takes quadratic time
      return false;
    },
  };
  const update = page => {
    identifyLinks(page);
    for (const part of ["header", "main"]) Idiomorph.morph(document.querySelector(part), page.querySelector(part), {callbacks});
  };

  // load returns null if the server cannot be reached. Its result has no page if the server sent none.
  const load = async wish => {
    try {
      const response = await ask(wish, {signal: AbortSignal.timeout(abandonAfter)});
      if (response.status === 204) return {};
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const last = response.headers.has("Vonk-Last") || !page.querySelector("header[data-live]");
      return subjectOf(page) === undefined ? null : {page, last, failed: response.status >= 500};
    } catch {
      return null;
    }
  };

  identifyLinks(document);
  addEventListener("pagehide", leave);
  document.addEventListener("selectionchange", () => showPulse());
  for (let updated = new Date(), due = performance.now() + interval; ; await sleep(interval)) {
    const start = performance.now(), asOf = `This is the state at ${updated.toLocaleTimeString("en-GB")}`;
    const overdue = setTimeout(showPulse, overdueAfter, `no answer. ${asOf}`);
    const answer = await load(trouble || start >= due && !document.hidden && !inUse() ? "page" : "last");
    clearTimeout(overdue);
    if (!answer) {
      showPulse(`no longer reachable. ${asOf}`);
    } else if (!answer.page) {
      showPulse("");
    } else if (subjectOf(answer.page) !== subject) {
      leave();
      return showPulse(`no longer reachable: something else now has this address. ${asOf}`);
    } else if (answer.last) {
      leave();
      for (showPulse(""); inUse();) await sleep(interval / 10);
      if (!answer.failed) update(answer.page);
      return showPulse("the application has ended");
    } else {
      if (!inUse()) {
        update(answer.page);
        updated = new Date();
      }
      showPulse("");
      // A page that is slow to render is fetched less often, since rendering takes CPU time from the job.
      due = performance.now() + 10 * Math.min(performance.now() - start, interval);
    }
  }
})();
