// The console's pages are HTML. This makes their links, filters and buttons work without loading a page again.
if (!window.turfwatch) {
  window.turfwatch = true;
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const kept = new Map(); // what was typed, ticked or unfolded, by `data-keep`
  let focused = null;
  let aimedAt = null; // the act under the pointer when that last moved
  let scrolledTo = null;

  // Streamlit treats a `popstate` like the Back button, and draws the page that the address names.
  const draw = () => window.dispatchEvent(new PopStateEvent("popstate"));
  const go = (url, stay) => {
    history.pushState({}, "", url);
    draw();
    if (!stay) document.querySelector("[data-testid='stMain']")?.scrollTo(0, 0);
  };
  let address = location.href;
  window.addEventListener("popstate", () => {
    if (address === location.href) return;
    address = location.href;
    kept.clear();
    focused = scrolledTo = null;
    all(".tw-toast").forEach((one) => one.remove());
  });

  const toast = (text, bad) => {
    all(".tw-toast").forEach((one) => one.remove());
    const box = Object.assign(document.createElement("div"), { textContent: text, role: "status" });
    box.className = `tw-toast ${bad ? "tw-bad" : "tw-good"}`;
    document.body.append(box);
    setTimeout(() => box.remove(), bad ? 15000 : 6000);
  };

  // A form with `data-go` puts its fields in the address.
  const submit = (form) => {
    const url = new URL(form.dataset.go, location.origin);
    for (const field of all("[data-param]", form)) {
      if (field.value.trim()) url.searchParams.set(field.dataset.param, field.value.trim());
      else url.searchParams.delete(field.dataset.param);
    }
    if (url.href !== location.href) go(url.pathname + url.search);
  };

  // A button with `data-act` sends its `data-params`, and the fields of its form that it `data-takes`.
  const act = async (button) => {
    const params = JSON.parse(button.dataset.params);
    for (const name of button.dataset.takes.split(" ").filter(Boolean)) {
      const fields = all(`[data-field='${name}']`, button.closest(".tw-form"));
      if (fields.some((field) => field.type === "checkbox")) {
        params[name] = fields.filter((field) => field.checked).flatMap((field) => JSON.parse(field.value));
        if (!params[name].length) return toast("Tick at least one first.", true);
      } else if (fields[0]?.value.trim()) params[name] = fields[0].value.trim();
    }
    button.disabled = true;
    try {
      const headers = { "Content-Type": "application/json" };
      const reply = await fetch(`/act/${button.dataset.act}`, { method: "POST", headers, body: JSON.stringify(params) });
      const answer = await reply.json();
      const fault = answer.error ?? answer.problem;
      toast(fault ?? (button.dataset.done || answer.summary), Boolean(fault));
      if (reply.ok) {
        const form = button.closest(".tw-form") ?? button;
        for (const field of all("input[data-keep]", form)) {
          if (!button.dataset.takes.split(" ").includes(field.dataset.field)) continue;
          kept.delete(field.dataset.keep);
          if (field.type === "checkbox") field.checked = field.defaultChecked;
          else field.value = field.defaultValue;
        }
      }
    } catch {
      toast("The server did not answer, so this may not have been recorded.", true);
    }
    button.disabled = false;
    aimedAt = null;
    draw();
  };

  const actAt = (event) => event.target.closest?.(".tw [data-act]");
  document.addEventListener("pointermove", (event) => {
    aimedAt = event.pointerType === "mouse" ? (actAt(event)?.dataset.params ?? "") : null;
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.(".tw a[href^='/']:not([download])");
    const button = actAt(event);
    if (button) {
      const moved = event.detail > 0 && event.pointerType === "mouse" && aimedAt !== null && aimedAt !== button.dataset.params;
      aimedAt = null;
      if (moved) toast("The list changed under the pointer, so nothing was done. Look again.", true);
      else if (event.detail < 2) act(button);
    } else if (link && !(event.button || event.metaKey || event.ctrlKey || event.shiftKey)) {
      event.preventDefault();
      go(link.getAttribute("href"));
    }
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.dataset.go) return;
    event.preventDefault();
    submit(event.target);
  });
  document.addEventListener("change", ({ target }) => {
    if (target.dataset.all) {
      for (const box of all(`[data-field='${target.dataset.all}']`, target.closest(".tw-form"))) {
        kept.set(box.dataset.keep, (box.checked = target.checked));
      }
    }
    if (target.matches("select[data-param], [data-param][list]")) submit(target.form);
  });

  // A page is drawn again when events arrive. What the operator was doing is put back.
  const state = (one) => (one.tagName === "DETAILS" ? "open" : one.type === "checkbox" ? "checked" : "value");
  const keep = ({ target }) => target.dataset?.keep && kept.set(target.dataset.keep, target[state(target)]);
  document.addEventListener("input", keep);
  document.addEventListener("toggle", keep, true);
  document.addEventListener("focusin", ({ target }) => (focused = target.dataset?.keep));
  document.addEventListener("pointerdown", () => (focused = null), true);
  const seen = new WeakSet();
  new MutationObserver(() => {
    for (const one of all(".tw [data-keep]").filter((one) => !seen.has(one))) {
      seen.add(one);
      if (kept.has(one.dataset.keep)) one[state(one)] = kept.get(one.dataset.keep);
      if (one.dataset.keep === focused) one.focus({ preventScroll: true });
    }
    const marked = document.querySelector(".tw-marked");
    if (marked && scrolledTo !== location.href) {
      scrolledTo = location.href;
      marked.scrollIntoView({ block: "center" });
    }
  }).observe(document.body, { childList: true, subtree: true });
}
