export function render({model, el}) {
  const root = parsed(`<figure class="card"><figcaption></figcaption><div class="stage"><div class="canvas" role="img"></div>
    <button type="button" class="enlarge" title="Drag on the plot to zoom, with Shift to pan"></button></div></figure>`)
  const [heading, stage, canvas, enlarge] = ["figcaption", ".stage", ".canvas", ".enlarge"].map((selector) => root.querySelector(selector))
  const edits = editor(model, el)
  canvas.append(model.get_child("holder"))
  canvas.after(model.get_child("cover"))

  // The cover places everything in shares of the plot's frame.
  const plotView = () => model.holder.children[0] && window.Bokeh.index.find_one(model.holder.children[0])
  function fitFrame() {
    const {x, y, width, height} = plotView()?.frame.bbox ?? {}
    if (width) stage.style.cssText = `--frame: block; --left: ${x}px; --top: ${y}px; --width: ${width}px; --height: ${height}px`
  }
  const watchPlot = () => ["inner_width", "inner_height"].forEach((name) => model.holder.children[0]?.properties[name].change.connect(fitFrame))
  model.holder.properties.children.change.connect(watchPlot)
  watchPlot()
  // Panel does not lay a plot out again when it is enlarged, or when the sidebar is hidden.
  new ResizeObserver(() => requestAnimationFrame(() => (canvas.clientWidth && plotView()?.compute_layout(), fitFrame()))).observe(canvas)

  const nameEnlarge = () => (enlarge.ariaLabel = `${root.popover ? "Shrink" : "Enlarge"} plot: ${heading.firstChild?.textContent}`)
  enlarge.onclick = () => {
    if (root.popover) return root.hidePopover()
    // The card keeps its room, so that the page behind holds still.
    el.style.minHeight = `${root.offsetHeight}px`
    Object.assign(root, {popover: "auto"}).showPopover()
  }
  root.addEventListener("toggle", ({newState}) => {
    if (newState === "closed") [root.popover, el.style.minHeight] = [null, ""]
    nameEnlarge()
    enlarge.focus({preventScroll: true})
  })

  const dialog = () => root.querySelector("dialog") ?? root.appendChild(parsed(model.dialog))
  root.onsubmit = ({target, submitter}) => void (submitter.value && edits.send("export", Object.fromEntries(new FormData(target))))
  heading.onchange = ({target}) => (target.value === "other" ? dialog().showModal() : edits.send("export", target.value), (target.value = ""))
  follow(model, "heading", () => (rewrite(heading, model.heading), nameEnlarge()))
  follow(model, "description", () => (canvas.ariaLabel = model.description))
  follow(model, "marked", () => root.classList.toggle("marked", model.marked) && setTimeout(() => root.scrollIntoView({block: "nearest"}), 300))
  return root
}
