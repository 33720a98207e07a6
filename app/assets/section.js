export function render({model}) {
  const [details, summary] = ["details", "summary"].map((tag) => document.createElement(tag))
  details.append(summary, model.get_child("content"))
  details.open = model.opened
  details.ontoggle = () => (model.opened = details.open)
  summary.textContent = model.title
  model.on("title", () => (summary.textContent = model.title))
  return details
}
