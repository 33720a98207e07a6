// Plays back the states that were computed for a shared page. It looks numbers up, and computes none of them.
const all = (selector) => [...document.querySelectorAll(selector)]
const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))

// Takes the place of a served component's model, and answers its edits at once.
function standIn(values, onEdit = () => {}) {
  const listeners = []
  const tell = (name, detail) => listeners.forEach(([names, listener]) => names.includes(name) && listener(detail))
  const model = {
    ...values,
    on: (names, listener) => listeners.push([[names].flat(), listener]),
    update: (changes) => Object.entries(changes).forEach(([name, value]) => model[name] !== value && ((model[name] = value), tell(name))),
    send_msg: ({key, value}) => (onEdit(key, value), tell("msg:custom", {answered: true})),
  }
  return model
}

function inShadow(host, css, content) {
  host.attachShadow({mode: "open"}).append(Object.assign(document.createElement("style"), {textContent: css}), content)
}

// A zoomed axis has no ticks that were made beforehand.
function roundNumbers(low, high) {
  const rough = (high - low) / 3.2
  const power = 10 ** Math.floor(Math.log10(rough))
  const step = power * [5, 2, 1].find((factor) => factor * power <= rough)
  const first = Math.ceil(low / step)
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, count) => Number(((first + count) * step).toPrecision(12)))
}
const written = (value) => value.toLocaleString("en", {maximumFractionDigits: 15}).replace("-", "−")

function ticksBetween(low, high, log) {
  if (!log) return new Map(roundNumbers(low, high).map((place) => [place, written(place)]))
  const first = Math.floor(low)
  // Each is a leading number and a power of ten.
  const marks =
    high - low >= 3.2 ? roundNumbers(low, high).map((power) => [1, power])
    : high - low >= 1 ? [0, 1, 2, 3, 4].flatMap((step) => (high - low < 2.2 ? [1, 2, 5] : [1]).map((leading) => [leading, first + step]))
    : roundNumbers(10 ** (low - first), 10 ** (high - first)).map((value) => (value < 10 ? [value, first] : [value / 10, first + 1]))
  return new Map(marks.map(([leading, power]) => {
    const raised = [...String(power)].map((digit) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(digit)]).join("")
    const label = power >= -3 && power < 6 ? written(Number(`${leading}e${power}`)) : `${leading === 1 ? "" : `${written(leading)}×`}10${raised}`
    return [power + Math.log10(leading), label]
  }))
}

// Within the whole, or null if it is all of it.
function inside(whole, [low, high]) {
  const span = Math.max(high - low, (whole[1] - whole[0]) / 1e4)
  const start = Math.min(Math.max((low + high - span) / 2, whole[0]), whole[1] - span)
  return span < (whole[1] - whole[0]) * (1 - 1e-9) ? [start, start + span] : null
}

async function playedFigure(host, item, piece, onDrag) {
  const canvas = parsed(`<div style="flex: 1; min-width: 0"></div>`)
  const [el, coverEl] = [document.createElement("div"), document.createElement("div")]
  const colour = (value) => (document.querySelector(".app.dark") && SHARED.darkOf[value]) || value
  let [shown, zoom, applied] = [null, [null, null], {}]
  inShadow(host, SHARED.figureStyle, el)
  el.append(canvas)
  const [{model: holder}] = await Bokeh.embed.embed_item(item, canvas)
  const column = (content) =>
    Array.isArray(content) ? content.map(column) : content.array === undefined ? content : new Float32Array(bytesOf(piece(content.array)).buffer)
  const byId = (id) => holder.document.get_model_by_id(id)
  const limitsOf = (view) => [0, 1].map((axis) => view.limits.slice(2 * axis, 2 * axis + 2))

  function show(figure = shown) {
    const [plot, view] = [byId((shown = figure).plot), piece(figure.view)]
    const limits = limitsOf(view).map((whole, axis) => zoom[axis] ?? whole)
    const wanted = new Map(piece(figure.styles).map(([id, name, value]) => [`${id} ${name}`, value]))
    for (const [index, [range, axis, log]] of [[plot.x_range, plot.below[0], view.log], [plot.y_range, plot.left[0], view.logY]].entries()) {
      const ticks = zoom[index] && wanted.get(`${axis.ticker.id} ticks`).length && ticksBetween(...zoom[index], log)
      wanted.set(`${range.id} start`, limits[index][0]).set(`${range.id} end`, limits[index][1])
      if (ticks) wanted.set(`${axis.ticker.id} ticks`, [...ticks.keys()]).set(`${axis.ticker.id} tags`, [...ticks.values()])
    }
    for (const [id, columns] of piece(figure.data)) wanted.set(`${id} data`, columns)
    for (const [key, value] of wanted) {
      const [[id, name], text] = [key.split(" "), JSON.stringify(value)]
      if (applied[key] === text) continue
      applied[key] = text
      if (name === "data") byId(id).data = Object.fromEntries(Object.entries(value).map(([key, content]) => [key, key.endsWith("color") ? content.map(colour) : column(content)]))
      else byId(id)[name] = name.endsWith("color") ? colour(value) : value
    }
    if (zoom.some(Boolean) && !plot.right.length) {
      const source = plot.renderers.find(({glyph}) => glyph.type === "MultiLine").data_source
      const [across, up] = [plot.below[0], plot.left[0]].map(({ticker}) => ticker.ticks)
      const [marked, spanning] = [(at) => [at, at, NaN], (axis) => () => [...limits[axis], NaN]]
      // The first line is the grid.
      const xs = source.data.xs.with(0, [...across.flatMap(marked), ...up.flatMap(spanning(0))])
      source.data = {...source.data, xs, ys: source.data.ys.with(0, [...across.flatMap(spanning(1)), ...up.flatMap(marked)])}
      delete applied[`${source.id} data`]
    }
    if (holder.children[0] !== plot) holder.children = [plot]
    card.update(piece(figure.words))
    cover.update({view: {...view, limits: limits.flat(), zoomed: zoom.some(Boolean)}, rows: null, stale: false})
  }

  function rowsInView() {
    const [whole, now] = [piece(shown.view), cover.view].map(limitsOf)
    const moved = (share, axis) => share === null ? null : (whole[axis][0] + share * (whole[axis][1] - whole[axis][0]) - now[axis][0]) / (now[axis][1] - now[axis][0])
    return piece(shown.rows).map(([x, y, text]) => [moved(x, 0), moved(y, 1), text]).filter(([x, y]) => clamped(x) === +x && clamped(y) === +y)
  }

  const cover = standIn({template: SHARED.coverTemplate, view: {}, stale: false}, (key, value) => {
    if (key === "read") return cover.update({rows: rowsInView()})
    if (key !== "zoom") return onDrag(key, cover.view.log ? Math.log10(value) : value)
    zoom = limitsOf(piece(shown.view)).map((whole, axis) => value && inside(whole, value.slice(2 * axis)))
    show()
  })
  const card = standIn({holder, heading: "", marked: false, get_child: (name) => (name === "holder" ? canvas : coverEl)})
  coverEl.append(coverComponent({model: cover, el: coverEl}))
  el.append(figureComponent({model: card, el}))
  return {show, dim: () => cover.update({stale: true})}
}

async function play() {
  const packed = new Blob([bytesOf(document.getElementById("recording").textContent)]).stream()
  const {axes, drags, frames, holders, pieces} = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json()
  const piece = (number) => JSON.parse(pieces[number])
  const place = axes.map(({start}) => start)
  const frameAt = (indices) => frames[indices.reduce((number, index, axis) => number * axes[axis].texts.length + index, 0)]
  const [inputs, texts] = [all("[data-axis]"), all("[data-text]")]
  let guess = ""

  // A dragged handle stops at the nearest place that was computed.
  const dragging = (number) => (key, x) => {
    const axis = drags[key]
    if (axis === undefined) return
    const distances = axes[axis].texts.map((_, index) => {
      const figure = frameAt(place.with(axis, index)).figures?.[number]
      return figure ? Math.abs(piece(figure.view).handles.find((handle) => handle.key === key)?.x - x) : Infinity
    })
    place[axis] = distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), place[axis])
    show()
  }
  const hosts = all("[data-figure]")
  // Each layout's style sheet is for a shadow root, and its parts take their place by slots of their own.
  for (const host of all("[data-grid]")) {
    host.classList.add(host.dataset.grid)
    inShadow(host, `${SHARED.gridStyle} :host(.stack) { display: grid; gap: 12px; grid-template-columns: minmax(0, 1fr); }`, "")
    for (const [index, part] of [...host.children].entries()) {
      part.slot = index
      host.shadowRoot.append(parsed(`<div class="${part.matches(".wide") ? "wide" : ""}"><slot name="${index}"></slot></div>`))
    }
  }
  const figures = await Promise.all(holders.map((item, number) => playedFigure(hosts[number], item, piece, dragging(number))))

  function show() {
    const frame = frameAt(place)
    for (const [axis, input] of inputs.entries()) {
      input.value = place[axis]
      if (input.options) continue
      input.previousSibling.textContent = input.ariaValueText = axes[axis].texts[place[axis]]
      input.style.setProperty("--filled", percent(place[axis] / input.max))
    }
    for (const node of texts) {
      const name = node.dataset.text
      const number = name === "refusal" ? frame.refusal : frame.texts?.[name === "question" ? name + guess : name]
      if (number !== node.shown) rewrite(node, (node.shown = number) === undefined ? "" : piece(number))
    }
    figures.forEach((figure, number) => (frame.figures ? figure.show(frame.figures[number]) : figure.dim()))
  }
  inputs.forEach((input, axis) => (input.oninput = () => ((place[axis] = Number(input.value)), show())))
  document.addEventListener("click", ({target}) => target.dataset?.edit === "guess" && ((guess = target.dataset.value), show()))
  show()
}
play()
