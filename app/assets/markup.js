export function render({model, view}) {
  const edits = editor(model)
  const root = element("div", {
    class: "markup",
    onclick: (event) => {
      const source = event.target.closest("[data-edit]")
      if (source) edits.send(source.dataset.edit, source.dataset.value)
    },
  })
  const show = () => {
    const focused = root.getRootNode().activeElement?.dataset
    const opened = [...root.querySelectorAll("details")].map((details) => details.open)
    root.innerHTML = model.html
    view.el.hidden = !model.html
    root.querySelectorAll("details").forEach((details, index) => (details.open = opened[index] ?? details.open))
    if (!focused?.edit) return
    const same = ({dataset}) => dataset.edit === focused.edit && dataset.value === focused.value
    ;[...root.querySelectorAll("[data-edit]")].find(same)?.focus({preventScroll: true})
  }
  model.on("html", show)
  model.on("progress", () => model.progress !== null && root.querySelector("progress")?.setAttribute("value", model.progress))
  show()
  return root
}
