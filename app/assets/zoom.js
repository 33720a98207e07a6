// A pointer's place across and up the plot's frame, from 0 to 1.
function placeIn(frame, {clientX, clientY}) {
  const {left, bottom, width, height} = frame.getBoundingClientRect()
  return [(clientX - left) / width, (bottom - clientY) / height]
}
const clamped = (place) => Math.min(Math.max(place, 0), 1)
const percent = (share) => `${100 * share}%`

// Bokeh's own tools take every touch, so a finger could not scroll the page past a plot.
// Limits are [left, right, bottom, top].
function zoomGestures(stage, frame, limits, zoomTo) {
  const on = (name, listener) => stage.addEventListener(name, listener, {passive: false})
  // Brings what was at one place in the frame to another, magnified.
  const move = (start, from, to, factor = 1) => zoomTo([0, 1].flatMap((axis) => {
    const [low, high] = start.slice(2 * axis)
    const first = low + (from[axis] - to[axis] / factor) * (high - low)
    return [first, first + (high - low) / factor]
  }))

  const box = frame.querySelector(".zoom-box")
  let press = null
  on("pointerdown", (event) => {
    if (event.pointerType === "touch" || event.button || event.target.closest(".handle, button") || !limits()) return
    press = {event, place: placeIn(frame, event), limits: limits()}
    stage.setPointerCapture(event.pointerId)
  })
  on("pointermove", (event) => {
    if (!press) return
    if (press.event.shiftKey) return move(press.limits, press.place, placeIn(frame, event))
    // A stroke along one axis zooms only that axis.
    const short = [event.x - press.event.x, event.y - press.event.y].map((pixels) => Math.abs(pixels) < 12)
    press.shares = placeIn(frame, event).map((place, axis) => (short[axis] ? [0, 1] : [place, press.place[axis]].map(clamped).sort((a, b) => a - b)))
    const [[left, right], [bottom, top]] = press.shares
    Object.assign(box, {hidden: short.every(Boolean)}).style.inset = [1 - top, 1 - right, bottom, left].map(percent).join(" ")
  })
  on("pointerup", () => box.hidden || zoomTo(press.shares.flatMap((pair, axis) =>
    pair.map((share) => press.limits[2 * axis] * (1 - share) + press.limits[2 * axis + 1] * share))))
  on("lostpointercapture", () => ([press, box.hidden] = [null, true]))
  on("dblclick", () => zoomTo(null))
  // A pinch on a trackpad arrives as the wheel with Ctrl.
  on("wheel", (event) => {
    if (!(event.ctrlKey || event.metaKey) || !limits()) return
    event.preventDefault()
    move(limits(), placeIn(frame, event), placeIn(frame, event), Math.exp(-Math.min(Math.max(event.deltaY, -25), 25) / 100))
  })
  let pinch = null
  for (const name of ["touchstart", "touchmove", "touchend", "touchcancel"]) on(name, (event) => {
    if (event.touches.length !== 2 || !limits()) return (pinch = null)
    if (event.cancelable) event.preventDefault()
    const [a, b] = event.touches
    const place = placeIn(frame, {clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2})
    const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)
    if (pinch) move(pinch.limits, pinch.place, place, spread / pinch.spread)
    else pinch = {place, spread, limits: limits()}
  })
}
