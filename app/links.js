// Follow the console's own links and search forms without loading the page again.
// Streamlit treats a `popstate` like the Back button, and draws the page that the address names.
if (!window.turfwatchLinks) {
  window.turfwatchLinks = true;
  const go = (url) => {
    history.pushState({}, "", url);
    window.dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid='stMain']")?.scrollTo(0, 0);
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.(".tw a[href^='/']");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".tw form[role=search]")) return;
    event.preventDefault();
    go(`${event.target.getAttribute("action")}?${new URLSearchParams(new FormData(event.target))}`);
  });
}
