// Follow the console's own links without loading the page again: Streamlit treats this like the Back button.
if (!window.turfwatchLinks) {
  window.turfwatchLinks = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.(".tw a[href^='/']:not([target])");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState({}, "", link.getAttribute("href"));
    window.dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid='stMain']")?.scrollTo(0, 0);
  });
}
