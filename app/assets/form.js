const CHUNK = 3 << 20
const LOG_STEPS = 200

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 150))
  return power * (span / power > 2000 ? 10 : span / power > 1000 ? 5 : 1)
}

// A native range input over a number's typical range, which stretches to hold a typed value.
function slider(control, onMove) {
  let [low, high] = control.slider
  const input = element("input", {type: "range", "aria-label": control.name ?? control.label})
  const paint = (text) => {
    input.style.setProperty("--filled", `${(100 * (input.value - input.min)) / (input.max - input.min)}%`)
    input.setAttribute("aria-valuetext", `${text} ${control.unit ?? ""}`.trim())
  }
  input.addEventListener("input", () => {
    const place = Number(input.value)
    const value = control.log ? Number((low * (high / low) ** (place / LOG_STEPS)).toPrecision(3)) : place
    const chosen = control.whole ? Math.round(value) : value
    const text = chosen !== 0 && Math.abs(chosen) < 1e-3 ? chosen.toExponential() : String(chosen)
    paint(text)
    onMove(text)
  })
  const show = (text) => {
    const value = Number(text)
    if (value > high) high = control.log ? value * 10 : Number((value + (value - low)).toPrecision(2))
    if (value < low && (value > 0 || !control.log)) low = control.log ? value / 10 : Math.floor(value)
    const step = control.log ? 1 : Math.max(roundStep(high - low), control.whole ? 1 : 0)
    Object.assign(input, control.log ? {min: 0, max: LOG_STEPS} : {min: low, max: high}, {step: Number(step.toPrecision(1))})
    // A keyboard step must not be undone by rounding the value that it gave.
    const place = control.log ? (LOG_STEPS * Math.log(Math.max(value, low) / low)) / Math.log(high / low) : value
    const shown = control.log && Number((low * (high / low) ** (input.value / LOG_STEPS)).toPrecision(3))
    if (!(control.log && control.whole && Math.round(shown) === value)) input.value = place
    paint(text)
  }
  return {input, show}
}

// Setting a box's text or rebuilding it moves the caret to the end, where the next key would add to the old number.
function caretOf(box) {
  if (box?.selectionStart == null) return () => {}
  const {selectionStart: start, selectionEnd: end, selectionDirection: direction} = box
  const all = start === 0 && end === box.value.length
  return (target) => target?.selectionStart != null && target.setSelectionRange(start, all ? target.value.length : end, direction)
}

export function render({model}) {
  const root = element("div", {class: `form ${model.layout_name}`})
  const edits = editor(model, () => fill())
  const opened = new Map()
  let fields = new Map()
  let dragging = false
  let outdated = false
  let rebuilding = false

  async function upload(control, files, status) {
    const size = files.reduce((sum, file) => sum + file.size, 0)
    if (files.length > control.most) return (status.textContent = `That is ${files.length} files. ${control.too_many}`)
    if (size > control.limit) return (status.textContent = control.refusal)
    const tell = (text) => fields.get(control.key)?.help.replaceChildren(text)
    let sent = 0
    status.textContent = ""
    for (const [index, file] of files.entries()) {
      for (let start = 0; start === 0 || start < file.size; start += CHUNK) {
        const reader = new FileReader()
        reader.readAsDataURL(new Blob([file.slice(start, start + CHUNK)]))
        await new Promise((loaded) => (reader.onloadend = loaded))
        if (reader.error) return (status.textContent = `${file.name} could not be read.`)
        if (size > CHUNK) tell(`Uploading, ${Math.round((100 * sent) / size)}%`)
        await edits.send(control.key, {
          data: reader.result.split(",")[1] ?? "",
          name: start === 0 ? file.name : null,
          first: index === 0 && start === 0,
          last: index === files.length - 1 && start + CHUNK >= file.size,
        })
        sent += CHUNK
      }
    }
    tell(fields.get(control.key)?.control.help ?? "")
  }

  // After a list changes, another item's button lands under the pointer. The second half of a double click must not press it.
  let lastClick = null
  function isRepeat(control, event) {
    if (!control.once || !event.detail) return false
    const before = lastClick
    lastClick = event
    return before && event.timeStamp - before.timeStamp < 500 && Math.hypot(event.x - before.x, event.y - before.y) < 6
  }

  function build(control) {
    const {type, key, label} = control
    const children = () => (control.children ?? []).map(build)
    if (type === "note") return element("p", {class: "help"}, label)
    if (type === "group") return element("div", {class: `group ${control.style ?? ""}`, role: "group", "aria-label": label || null}, ...children())
    if (type === "section") {
      const details = element("details", {class: control.style, open: opened.get(key) ?? control.open}, element("summary", {}, label), ...children())
      details.addEventListener("toggle", () => opened.set(key, details.open))
      return details
    }

    const id = `field-${fields.size}`
    const field = {
      control,
      help: element("p", {class: "help", id: `${id}-help`}, control.help),
      error: element("p", {class: "fault", id: `${id}-error`, role: "alert"}),
      mark: element("details", {class: "mark", hidden: true}, element("summary"), element("p")),
    }
    const common = {id, "data-key": key, "aria-describedby": `${id}-error ${id}-help`, "aria-label": control.name, disabled: control.disabled}
    const commit = () => {
      field.dirty = false
      edits.send(key, field.input.value)
    }
    const typed = {
      ...common,
      spellcheck: "false",
      autocomplete: "off",
      placeholder: control.placeholder,
      oninput: () => (field.dirty = true),
      onchange: commit,
      // A box that was rebuilt while half typed has no change of its own to report.
      onblur: () => field.dirty && !rebuilding && commit(),
    }
    const caption = element("label", {for: id}, label, control.unit && element("span", {class: "unit"}, ` ${control.unit}`))
    let parts
    if (type === "button") {
      field.input = element("button", {...common, type: "button", class: control.style, onclick: (event) => isRepeat(control, event) || edits.send(key, "")}, label)
      parts = [field.input]
    } else if (type === "file") {
      const take = (files) => files.length && upload(control, [...files].slice(0, control.multiple ? undefined : 1), field.error)
      field.input = element("input", {...common, type: "file", accept: control.accept, multiple: control.multiple})
      field.input.addEventListener("change", () => {
        take(field.input.files)
        field.input.value = ""
      })
      const drop = (event) => {
        event.preventDefault()
        take(event.dataTransfer.files)
      }
      parts = [field.input, element("label", {for: id, class: `button ${control.style ?? ""}`, ondragover: (event) => event.preventDefault(), ondrop: drop}, label)]
    } else if (type === "choice") {
      field.input = element("select", typed, ...control.options.map(([value, name]) => element("option", {value, hidden: control.unlisted?.includes(value)}, name)))
      parts = [caption, field.input]
    } else if (type === "table") {
      field.input = element("textarea", {...typed, rows: 6, wrap: "off"})
      field.input.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && field.input.blur())
      parts = [caption, field.input]
    } else {
      const name = control.slider ? `${control.name ?? label}, typed` : (control.name ?? label)
      field.input = element("input", {...typed, type: "text", "aria-label": name})
      parts = [caption, field.input]
      if (control.slider) {
        field.slider = slider(control, (text) => edits.send(key, (field.input.value = text)))
        field.slider.input.dataset.key = `${key} slider`
        parts.push(field.slider.input)
      }
    }
    field.editable = !["button", "file"].includes(type)
    fields.set(key, field)
    return element("div", {class: `field ${type} ${control.style ?? ""}`}, ...parts, field.error, field.help, field.mark)
  }

  function fill() {
    for (const [key, field] of fields) {
      const error = model.errors[key] ?? ""
      if (field.error.textContent !== error) field.error.textContent = error
      if (field.editable) field.input.setAttribute("aria-invalid", Boolean(error))
      const [word, explanation] = model.marks[key] ?? []
      field.mark.hidden = !word
      field.mark.dataset.word = field.mark.firstChild.textContent = word ?? ""
      field.mark.lastChild.textContent = explanation ?? ""

      // What the visitor is typing, dragging or has been told is wrong stays as it is.
      const value = model.tables[key] ?? model.value[key]
      if (value == null || !field.editable || edits.busy(key) || field.dirty) continue
      if ((!error || field.input.tagName === "SELECT" || !field.filled) && field.input.value !== value) {
        const restoreCaret = caretOf(root.getRootNode().activeElement === field.input ? field.input : null)
        field.input.value = value
        restoreCaret(field.input)
      }
      if (!dragging || root.getRootNode().activeElement !== field.slider?.input) field.slider?.show(value)
      field.filled = true
    }
  }

  function rebuild() {
    outdated = dragging
    if (dragging) return
    const active = root.getRootNode().activeElement
    const [focused, restoreCaret] = [active?.dataset.key, caretOf(active)]
    const typing = [...fields].filter(([key, field]) => field.dirty || (model.errors[key] && field.input.matches("[type=text], textarea")))
    const dirty = new Set(typing.filter(([, field]) => field.dirty).map(([key]) => key))
    fields = new Map()
    rebuilding = true
    root.replaceChildren(...model.inputs.map(build))
    rebuilding = false
    for (const [key, old] of typing) {
      if (fields.has(key)) Object.assign(fields.get(key), {dirty: dirty.has(key), filled: true}).input.value = old.input.value
    }
    fill()
    const successor = focused && [...root.querySelectorAll("[data-key]")].find((node) => node.dataset.key === focused)
    successor?.focus({preventScroll: true})
    restoreCaret(successor)
  }

  // Rebuilding under the pointer would end a drag, or swallow a click.
  root.addEventListener("pointerdown", (event) => (dragging = event.target.tagName !== "SELECT"))
  for (const end of ["pointerup", "pointercancel"]) {
    window.addEventListener(end, () => {
      if (!dragging) return
      dragging = false
      setTimeout(outdated ? rebuild : fill)
    })
  }
  model.on("inputs", rebuild)
  model.on(["value", "tables", "errors", "marks"], fill)
  rebuild()
  return root
}
