const DASHES = {solid: [], dashed: [7, 4], dotted: [2, 3]}
const floatsOf = (base64) => new Float64Array(bytesOf(base64).buffer)

// Changes made here stay in the browser: the server knows the chart from its frame.
function set(target, values) {
  const changed = Object.entries(values).filter(([name, value]) => target._shown?.[name] !== JSON.stringify(value))
  for (const [name, value] of changed) (target._shown ??= {})[name] = JSON.stringify(value)
  if (changed.length) target.setv(Object.fromEntries(changed), {sync: false})
}
const fillSource = (renderer, data) => renderer.data_source.setv({data}, {sync: false, check_eq: false})

function copyOf(blank) {
  const {Deserializer} = window.Bokeh.require("core/serialization/deserializer")
  const copy = Math.random().toString(36).slice(2)
  const plot = new Deserializer(window.Bokeh.require("base").default_resolver).decode(JSON.parse(blank.replaceAll('"id": "', `"id": "${copy}`)))
  for (const part of plot.references()) part.styledDirectly = true
  return Object.assign(plot, {blank})
}

// Bokeh looks for a CSS override of every colour and font at every paint, which takes half of its time.
const visuals = window.Bokeh.require("core/visuals/visual").VisualProperties.prototype
if (visuals._get_css_value && !visuals.original) {
  visuals.original = visuals._get_css_value
  visuals._get_css_value = function (name) {
    return this.obj.model.styledDirectly ? "" : this.original(name)
  }
}

// In a notebook, Panel would send the kernel even the changes that are marked to stay here.
function keepLocalChanges(document) {
  for (const link of document.roots().filter((root) => root.client_comm_id && !root.send)) {
    link.send = link._document_changed
    link._document_changed = (event) => event.sync === false || link.send(event)
  }
}

// The row nearest to a place, and its values in words. Bokeh's own hover tool does not answer a tap.
function readOut(frame, x, y) {
  const columns = frame.columns.map((column) => ({...column, values: floatsOf(column.values)}))
  const distances = (columns[0]?.values ?? []).map((along, row) =>
    Math.abs(along - x) / (frame.x.high - frame.x.low) +
    (frame.image ? Math.abs(columns[1].values[row] - y) / (frame.y.high - frame.y.low) : 0))
  const row = distances.indexOf(distances.reduce((least, each) => (each < least ? each : least), Infinity))
  if (row < 0) return null
  const text = columns
    .filter(({values}) => !Number.isNaN(values[row]))
    .map(({label, log, values}) => `${label}:  ${log ? powerOfTen(values[row]) : plainNumber(values[row], 5)}`)
    .join("\n")
  return {x: columns[0].values[row], y: frame.image && columns[1].values[row], text}
}

function scaleAxis(axis, {log, ticks, bare}, colour) {
  axis.ticker.write = tickWriter({log, bare})
  const ticker = axis.ticker
  if (ticks) ticker.get_ticks_no_defaults = () => ({major: ticks, minor: []})
  else delete ticker.get_ticks_no_defaults
  set(ticker, {min_interval: log ? 1 : 0})
  set(axis, {
    major_label_text_color: colour("muted"),
    major_label_text_font: colour("font"),
    major_label_text_font_size: "12px",
    major_tick_line_color: null,
  })
}

function draw(plot, frame, colour) {
  const renderers = [...plot.renderers]
  const text = {color: colour("ink"), font: colour("font"), font_size: "12.5px", font_style: "normal"}
  const prefixed = (prefix) => Object.fromEntries(Object.entries(text).map(([name, value]) => [prefix + name, value]))
  for (const [axis, range, scale] of [[plot.below[0], plot.x_range, frame.x], [plot.left[0], plot.y_range, frame.y]]) {
    scaleAxis(axis, scale, colour)
    set(axis, {axis_label: scale.label, axis_line_color: colour("axis"), axis_label_standoff: 7, ...prefixed("axis_label_text_")})
    set(range, {start: scale.low, end: scale.high})
  }
  plot.center.filter(({type}) => type === "Grid").forEach((grid) => {
    const axis = grid.dimension ? plot.left[0] : plot.below[0]
    if (grid.ticker !== axis.ticker) grid.setv({ticker: axis.ticker}, {sync: false})
    set(grid, {grid_line_color: colour("grid"), visible: !frame.image && !(grid.dimension && frame.y.bare)})
  })

  if (frame.image) {
    const renderer = renderers.shift()
    const {values, shape, scale, grey, x, y} = frame.image
    const image = window.Bokeh.require("core/util/ndarray").ndarray(floatsOf(values), {shape, dtype: "float64"})
    fillSource(renderer, {image: [image], x: [x.low], y: [y.low], dw: [x.high - x.low], dh: [y.high - y.low]})
    const mapper = renderer.glyph.color_mapper
    const greys = Array.from({length: 64}, (_, level) => colour("muted") + (50 + 3 * level).toString(16))
    set(mapper, {low: scale.low, high: scale.high, palette: grey ? greys : (mapper.coloured ??= mapper.palette)})
    const bar = plot.right[0]
    scaleAxis(bar, scale, colour)
    set(bar, {title: scale.label, background_fill_color: null, bar_line_color: null, width: 12, ...prefixed("title_text_")})
  }
  for (const series of frame.series) {
    const renderer = renderers.shift()
    const value = colour(series.colour)
    const styles = {
      line: {line_color: value, line_width: series.size, line_dash: DASHES[series.dash], line_join: "round"},
      area: {fill_color: value, fill_alpha: series.size},
      points: {fill_color: {value}, size: {value: series.size}, line_color: {value: series.size > 6 ? colour("surface") : value}},
    }
    set(renderer.glyph, styles[series.mark])
    if (renderer.packed !== series.x + series.y) fillSource(renderer, {x: floatsOf(series.x), y: floatsOf(series.y)})
    renderer.packed = series.x + series.y
  }
  if (frame.notes) {
    const notes = renderers.shift()
    fillSource(notes, Object.fromEntries(["x", "y", "text", "align"].map((name) => [name, frame.notes.map((note) => note[name])])))
    const backing = frame.image ? {background_fill_color: {value: "#000"}, background_fill_alpha: {value: 0.45}, padding: 2, border_radius: 3} : {}
    set(notes.glyph, {text_color: {value: frame.image ? "#fff" : text.color}, text_font: {value: text.font}, text_font_size: {value: "12px"}, text_align: {field: "align"}, ...backing})
  }
}

function legend(frame) {
  const entries = frame.series.filter(({label, empty}) => label && !empty).map(({mark, colour, dash, label, size}) => {
    const swatch = element("i", {class: `${mark} ${dash}`})
    swatch.style.cssText = `--colour: var(--${colour}); --opacity: ${mark === "area" ? Math.min(size * 1.5, 1) : 1}`
    const isClass = mark === "line" && dash !== "dotted" && /^(signal|background)/.test(colour)
    return element("span", {class: isClass && "class"}, swatch, label)
  })
  return [...entries, frame.caption && element("span", {class: "caption"}, frame.caption)].filter(Boolean)
}

function frameOf(plot) {
  const view = window.Bokeh.index.find_one(plot)
  const [{left, top}, {x, y, width, height}] = [view.el.getBoundingClientRect(), view.frame.bbox]
  return new DOMRect(left + x, top + y, width, height)
}

export function render({model, el}) {
  keepLocalChanges(model.document)
  let frame = null
  const edits = editor(model, () => placeHandles())
  const title = element("h2")
  const key = element("div", {class: "legend"})
  const tools = element("div", {class: "tools"})
  const formats = model.formats.map((format) => element("option", {value: format}, format.toUpperCase()))
  const saving = element("select", {class: "save", title: "Save this plot"}, element("option", {value: ""}, "Save"), ...formats)
  saving.addEventListener("change", () => {
    if (saving.value) edits.send("export", saving.value)
    saving.value = ""
  })
  // On a closed list the arrow keys would choose, and so save, each format in turn.
  saving.addEventListener("keydown", (event) => {
    if (!/^(Arrow|Page|Home|End)/.test(event.key)) return
    event.preventDefault()
    saving.showPicker?.()
  })
  const canvas = element("div", {class: "canvas", role: "img"}, model.get_child("holder"))
  const reset = element("button", {type: "button", hidden: true, onclick: () => zoomTo(null)}, "Reset zoom")
  const enlarge = element("button", {type: "button", class: "enlarge", onclick: () => (root.popover ? root.hidePopover() : fillPage())})
  const stage = element("div", {class: "stage"}, canvas, element("div", {class: "view-tools"}, reset, enlarge))
  const root = element("figure", {class: "card"}, element("figcaption", {}, title, tools, key), stage)
  const mark = () => {
    root.classList.toggle("marked", model.marked)
    if (model.marked) setTimeout(() => root.scrollIntoView({block: "nearest"}), 300)
  }
  model.on("marked", mark)
  mark()
  const handles = new Map()
  const plot = () => model.holder.children[0]
  const position = (x) => (x - frame.x.low) / (frame.x.high - frame.x.low)
  const offset = (place) => `${plot().min_border_right + (1 - place) * (plot().properties.inner_width.is_unset ? 0 : plot().inner_width)}px`

  const marker = stage.appendChild(element("div", {class: "marker", hidden: true}))
  const reading = stage.appendChild(element("div", {class: "reading", hidden: true}))
  const hideReading = () => (marker.hidden = reading.hidden = true)
  function read(event) {
    hideReading()
    if (!plot() || event.buttons || event.target.closest("button")) return
    const [area, own] = [frameOf(plot()), stage.getBoundingClientRect()]
    const [across, up] = [(event.clientX - area.left) / area.width, (area.bottom - event.clientY) / area.height]
    const at = ({low, high}, share) => low + share * (high - low)
    const row = Math.min(across, up) >= 0 && Math.max(across, up) <= 1 && readOut(frame, at(frame.x, across), at(frame.y, up))
    if (!row || !(position(row.x) >= 0 && position(row.x) <= 1)) return
    const left = area.left - own.left + position(row.x) * area.width
    const top = area.top - own.top + (frame.image ? (area.height * (frame.y.high - row.y)) / (frame.y.high - frame.y.low) : 0)
    marker.style.cssText = `left: ${left}px; top: ${top}px; height: ${frame.image ? 0 : area.height}px`
    marker.classList.toggle("point", Boolean(frame.image))
    reading.textContent = row.text
    marker.hidden = reading.hidden = false
    const beside = left > own.width / 2 ? left - 10 - reading.offsetWidth : left + 10
    reading.style.left = `${Math.max(Math.min(beside, own.width - reading.offsetWidth), 0)}px`
    reading.style.top = `${Math.max(event.clientY - own.top - 14 - reading.offsetHeight, 0)}px`
  }
  for (const name of ["pointermove", "click"]) stage.addEventListener(name, read)
  stage.addEventListener("mouseleave", hideReading)

  let asked = null
  const zoomTo = (limits) => edits.send("zoom", (asked = limits))
  zoomGestures(stage, {
    onZoom: zoomTo,
    // Turns of the wheel add up while the server answers the first.
    limits: () => (edits.busy("zoom") && asked) || (plot() && [frame.x.low, frame.x.high, frame.y.low, frame.y.high]),
    area: () => frameOf(plot()),
  })

  const nameEnlarge = () => {
    enlarge.title = root.popover ? "Back to the page" : "Enlarge. Drag on the plot to zoom, with Shift to pan"
    enlarge.setAttribute("aria-label", `${root.popover ? "Shrink" : "Enlarge"} plot: ${title.textContent}`)
  }
  function fillPage() {
    // The card keeps its room, so that the page behind holds still.
    el.style.minHeight = `${root.offsetHeight}px`
    root.popover = "auto"
    root.showPopover()
    nameEnlarge()
    enlarge.focus()
  }
  // Panel lays a plot out when the card's place in the page changes size, which enlarging leaves as it was.
  const layOut = () => requestAnimationFrame(() => plot() && window.Bokeh.index.find_one(plot())?.compute_layout())
  new ResizeObserver(() => root.popover && layOut()).observe(canvas)
  root.addEventListener("toggle", ({newState}) => {
    if (newState === "open") return
    layOut()
    root.popover = null
    el.style.minHeight = ""
    nameEnlarge()
    enlarge.focus({preventScroll: true})
  })

  function handle(name) {
    const node = element("div", {class: "handle", "aria-hidden": "true", "data-handle": name}, element("span"))
    node.addEventListener("pointerdown", (event) => {
      node.setPointerCapture(event.pointerId)
      // The axis may rescale during the drag; the hand keeps the scale that it started with.
      node.axis = frame.x
      event.preventDefault()
    })
    node.addEventListener("pointermove", (event) => {
      if (!node.axis) return
      const fromRight = stage.getBoundingClientRect().right - plot().min_border_right - event.clientX
      const place = Math.min(Math.max(1 - fromRight / plot().inner_width, 0), 1)
      const x = node.axis.low + place * (node.axis.high - node.axis.low)
      node.style.right = offset(Math.min(Math.max(position(x), 0), 1))
      edits.send(name, node.axis.log ? 10 ** x : x)
    })
    node.addEventListener("lostpointercapture", () => {
      node.axis = null
      placeHandles()
    })
    return stage.appendChild(node)
  }

  function placeHandles() {
    if (!plot()) return
    const inView = (x) => !frame.zoomed || (x >= frame.x.low && x <= frame.x.high)
    for (const [name, node] of handles) node.hidden = !frame.handles.some((each) => each.key === name && (node.axis || inView(each.x)))
    for (const {key: name, x, label} of frame?.handles ?? []) {
      if (!handles.has(name)) handles.set(name, handle(name))
      const node = handles.get(name)
      if (node.firstChild.textContent !== label) node.firstChild.textContent = label
      if (!node.axis && !edits.busy(name)) node.style.right = offset(Math.min(Math.max(position(x), 0), 1))
    }
  }

  let colours = {}
  function show() {
    if (!model.frame || !el.isConnected) return
    frame = JSON.parse(model.frame)
    // A new blank plot and its frame may arrive one after the other.
    if (frame.blank_length !== model.blank.length) return
    const target = plot()?.blank === model.blank ? plot() : copyOf(model.blank)
    draw(target, frame, (name) => (colours[name] ||= getComputedStyle(el).getPropertyValue(`--${name}`).trim()) || null)
    if (target !== plot()) {
      target.properties.inner_width.change.connect(placeHandles)
      model.holder.setv({children: [target]}, {sync: false})
    }
    const words = JSON.stringify([frame.title, frame.caption, frame.x.label, frame.series.map(({label, empty, colour}) => !empty && label && [label, colour])])
    if (words !== root.words) {
      root.words = words
      title.textContent = frame.title
      nameEnlarge()
      saving.setAttribute("aria-label", `Save plot: ${frame.title}`)
      canvas.setAttribute("aria-label", `${frame.title}: ${frame.y.label} against ${frame.x.label}`)
      key.replaceChildren(...legend(frame))
    }
    reset.hidden = !frame.zoomed
    hideReading()
    placeHandles()
  }

  function showTools() {
    const {key: name, label, options = [], value} = model.switch
    const choose = (option) => () => edits.send(name, option)
    const focused = [...tools.querySelectorAll("button")].indexOf(root.getRootNode().activeElement)
    const buttons = options.map(([option, text]) => element("button", {type: "button", "aria-pressed": String(option === value), onclick: choose(option)}, text))
    tools.replaceChildren(...(options.length ? [element("div", {class: "switch", role: "group", "aria-label": label}, ...buttons)] : []), saving)
    buttons[focused]?.focus()
  }

  const retheme = () => {
    colours = {}
    show()
  }
  const dim = () => root.classList.toggle("stale", model.stale)
  window.addEventListener("psdcore-theme", retheme)
  model.on("remove", () => window.removeEventListener("psdcore-theme", retheme))
  model.on(["blank", "frame"], show)
  model.on("switch", showTools)
  model.on("stale", dim)
  model.on("after_render", show)
  showTools()
  dim()
  show()
  return root
}
