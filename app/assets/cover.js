export function render({model, el}) {
  const stage = parsed(model.template)
  const [frame, pointed, marker, reading, reset] = [".frame", ".pointed", ".marker", ".reading", ".reset"].map((selector) => stage.querySelector(selector))
  const edits = editor(model, el, () => show())

  const across = (x) => (x - model.view.limits[0]) / (model.view.limits[1] - model.view.limits[0])
  const handles = new Map()
  function newHandle(key) {
    const node = frame.appendChild(parsed(`<div class="handle" aria-hidden="true"><span></span></div>`))
    node.dataset.handle = key
    // The axis may rescale during the drag; the hand keeps the scale that it started with.
    node.onpointerdown = (event) => (event.preventDefault(), node.setPointerCapture(event.pointerId), (node.grasped = model.view))
    node.onpointermove = (event) => {
      if (!node.grasped) return
      const {limits: [low, high], log} = node.grasped
      const x = low + clamped(placeIn(frame, event)[0]) * (high - low)
      node.style.left = percent(clamped(across(x)))
      edits.pace(key, log ? 10 ** x : x)
    }
    node.onlostpointercapture = () => ((node.grasped = null), show())
    return handles.set(key, node).get(key)
  }
  function show() {
    const {zoomed, handles: wanted = []} = model.view
    reset.hidden = !zoomed
    for (const [key, node] of handles) node.hidden = !wanted.some((each) => each.key === key)
    for (const {key, x, label} of wanted) {
      const node = handles.get(key) ?? newHandle(key)
      if (node.textContent !== label) node.firstChild.textContent = label
      node.hidden = zoomed && !node.grasped && clamped(across(x)) !== across(x)
      if (!node.grasped && !edits.busy()) node.style.left = percent(clamped(across(x)))
    }
  }

  // Bokeh's own hover tool does not answer a tap.
  let pointer = null
  function read() {
    const place = pointer && !pointer.buttons && !pointer.target?.closest("button") && placeIn(frame, pointer)
    pointed.hidden = true
    if (!place || place.some((share) => clamped(share) !== share)) return
    if (!model.rows) return edits.busy() || edits.send("read")
    const distance = ([x, y]) => Math.abs((x ?? place[0]) - place[0]) + Math.abs((y ?? place[1]) - place[1])
    const [x, y, text] = model.rows.reduce((best, row) => (distance(row) < distance(best) ? row : best), model.rows[0] ?? [])
    pointed.hidden = !text
    marker.style.inset = [1 - (y ?? 1), 1 - (x ?? 1), y ?? 0, x ?? 0].map(percent).join(" ")
    marker.classList.toggle("point", x !== null && y !== null)
    reading.textContent = text
    const [anchor, width] = [(x ?? place[0]) * frame.offsetWidth, reading.offsetWidth]
    reading.style.left = `${Math.max(anchor > frame.offsetWidth / 2 ? anchor - 10 - width : Math.min(anchor + 10, frame.offsetWidth - width), -frame.offsetLeft)}px`
    reading.style.top = `${Math.max((1 - place[1]) * frame.offsetHeight - 14 - reading.offsetHeight, 0)}px`
  }
  for (const name of ["pointermove", "click", "mouseleave"]) stage.addEventListener(name, (event) => ((pointer = name !== "mouseleave" && event), read()))
  model.on("rows", read)

  // Turns of the wheel add up while the server answers the first.
  let asked = null
  zoomGestures(stage, frame, () => (edits.busy() && asked) || model.view.limits, (limits) => edits.pace("zoom", (asked = limits)))

  follow(model, "view", show)
  follow(model, "stale", () => stage.classList.toggle("stale", model.stale))
  return stage
}
