export function render({model, el, view}) {
  editor(model, el)
  const root = parsed(`<div class="markup"></div>`)
  follow(model, "html", () => (rewrite(root, model.html), (view.el.hidden = !model.html)))
  model.on("progress", () => model.progress !== null && root.querySelector("progress")?.setAttribute("value", model.progress))
  return root
}
