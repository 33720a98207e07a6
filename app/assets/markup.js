export function render({model, el}) {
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
    el.style.display = model.html ? "" : "none"
    root.querySelectorAll("details").forEach((details, index) => (details.open = opened[index] ?? details.open))
    if (!focused?.edit) return
    const same = ({dataset}) => dataset.edit === focused.edit && dataset.value === focused.value
    ;[...root.querySelectorAll("[data-edit]")].find(same)?.focus({preventScroll: true})
  }
  model.on("html", show)
  show()
  return root
}
