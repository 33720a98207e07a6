// Firefox does not match :active until after the focus has moved.
let pressing = false
for (const name of ["mousedown", "mouseup", "keydown"]) addEventListener(name, () => (pressing = name === "mousedown"), true)

export function render({model, el}) {
  const root = parsed(`<div class="entry"><div></div><div></div></div>`)
  const [inputs, notes] = root.children
  const edits = editor(model, el, () => fill())
  const [box, slider] = ["#box", "[type=range]"].map((selector) => () => root.querySelector(selector))
  const paint = ({style, value, min, max}) => style.setProperty("--filled", `${(100 * (value - min)) / (max - min)}%`)
  let typing = false
  function fill() {
    box().ariaInvalid = model.invalid
    // What the visitor is typing, or has sent since, stays as it is.
    if (!typing && !(edits.busy() && edits.last === "type") && box().value !== model.value) {
      const whole = box().selectionStart === 0 && box().selectionEnd === box().value.length && box().matches(":focus")
      box().value = model.value
      // With the caret moved to the end, the next key would add to the old number.
      if (whole) box().select()
    }
    if (!slider()) return
    if (!edits.busy()) paint(Object.assign(slider(), model.slider, {value: model.slider.value}))
    slider().ariaValueText = `${model.value} ${slider().dataset.unit}`.trim()
  }
  function commit() {
    if (typing) edits.send((edits.last = "type"), box().value)
    typing = false
  }
  root.addEventListener("input", ({target}) => {
    typing = target === box()
    if (!typing) paint(target), edits.pace((edits.last = "slide"), target.valueAsNumber)
  })
  // The answer may move or replace the button that is being pressed, so the text goes just ahead of the click.
  root.addEventListener("focusout", () => {
    if (!pressing) return commit()
    const late = () => box().matches(":focus") || commit()
    for (const name of ["mouseup", "input", "keydown"]) addEventListener(name, late, {once: true, capture: true})
    setTimeout(late, 1500)
  })
  root.addEventListener("keydown", ({key, ctrlKey, metaKey, target}) => key === "Enter" && (!target.rows || ctrlKey || metaKey) && commit())
  follow(model, "html", () => {
    const [old, focused] = [box()?.value ?? "", root.querySelector(":focus")?.type]
    inputs.innerHTML = model.html
    box().value = old
    fill()
    if (focused) (focused === "range" ? slider() : box())?.focus({preventScroll: true})
  })
  follow(model, "notes", () => rewrite(notes, model.notes))
  model.on(["value", "invalid", "slider"], fill)
  return root
}
