const SOON_MS = 1500

export function render({model}) {
  const [details, summary] = ["details", "summary"].map((tag) => document.createElement(tag))
  details.append(summary, model.get_child("content"))
  details.open = model.starts_open
  const ask = () => details.open && (model.wanted = true)
  // What is open but out of sight waits until the first screen is drawn.
  new IntersectionObserver(([{isIntersecting}]) => isIntersecting && ask()).observe(details)
  setTimeout(ask, SOON_MS)
  summary.onclick = () => (model.wanted = true)
  summary.textContent = model.title
  model.on("title", () => (summary.textContent = model.title))
  return details
}
