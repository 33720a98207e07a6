// Gestures on a plot. The plain wheel and a single finger are left to scroll the page.
// `limits` gives [left, right, bottom, top] as shown; `area` gives the frame's place on the screen.
function zoomGestures(surface, {area, limits, onZoom}) {
  const placeOf = ({clientX, clientY}) => {
    const {left, bottom, width, height} = area()
    return [(clientX - left) / width, (bottom - clientY) / height]
  }
  // The limits that bring what was at one place in the frame to another, magnified.
  const moved = (start, from, to, factor = 1) =>
    [0, 1].flatMap((axis) => {
      const [low, high] = start.slice(2 * axis)
      const span = (high - low) / factor
      const first = low + from[axis] * (high - low) - to[axis] * span
      return [first, first + span]
    })

  const box = surface.appendChild(element("div", {class: "zoom-box", hidden: true}))
  let press = null
  // A stroke along one axis zooms only that axis.
  const boxed = (event) => {
    const pixels = [event.clientX - press.event.clientX, event.clientY - press.event.clientY].map(Math.abs)
    if (Math.max(...pixels) < 12) return null
    const clamped = (place) => Math.min(Math.max(place, 0), 1)
    return placeOf(event).map((place, axis) => (pixels[axis] < 12 ? [0, 1] : [place, press.place[axis]].map(clamped).sort((a, b) => a - b)))
  }
  surface.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch" || event.button || event.target.closest(".handle, button") || !limits()) return
    press = {event, place: placeOf(event), limits: limits()}
    surface.setPointerCapture(event.pointerId)
  })
  surface.addEventListener("pointermove", (event) => {
    if (!press) return
    if (press.event.shiftKey) return onZoom(moved(press.limits, press.place, placeOf(event)))
    const shares = boxed(event)
    box.hidden = !shares
    if (!shares) return
    const [[[left, right], [bottom, top]], frame, own] = [shares, area(), surface.getBoundingClientRect()]
    box.style.cssText = `left: ${frame.left - own.left + left * frame.width}px; width: ${(right - left) * frame.width}px;
      bottom: ${own.bottom - frame.bottom + bottom * frame.height}px; height: ${(top - bottom) * frame.height}px`
  })
  surface.addEventListener("pointerup", (event) => {
    const shares = press && !press.event.shiftKey && boxed(event)
    const start = press?.limits
    if (shares) onZoom(shares.flatMap((pair, axis) => pair.map((share) => start[2 * axis] * (1 - share) + start[2 * axis + 1] * share)))
  })
  surface.addEventListener("lostpointercapture", () => ([press, box.hidden] = [null, true]))
  surface.addEventListener("dblclick", () => onZoom(null))

  // A pinch on a trackpad arrives as the wheel with Ctrl.
  const wheel = (event) => {
    if (!(event.ctrlKey || event.metaKey) || !limits()) return
    event.preventDefault()
    onZoom(moved(limits(), placeOf(event), placeOf(event), Math.exp(-Math.min(Math.max(event.deltaY, -25), 25) / 100)))
  }
  surface.addEventListener("wheel", wheel, {passive: false})

  let pinch = null
  const touch = (event) => {
    if (event.touches.length !== 2 || !limits()) return (pinch = null)
    if (event.cancelable) event.preventDefault()
    const [a, b] = event.touches
    const place = placeOf({clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2})
    const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)
    if (pinch) onZoom(moved(pinch.limits, pinch.place, place, spread / pinch.spread))
    else pinch = {place, spread, limits: limits()}
  }
  for (const name of ["touchstart", "touchmove", "touchend", "touchcancel"]) surface.addEventListener(name, touch, {passive: false})
}
