function parsed(html) {
  return document.createRange().createContextualFragment(html).firstElementChild
}

// Shows now, and again whenever these parameters change.
function follow(model, names, show) {
  model.on(names, show)
  show()
}

// `send` goes at once. `pace` is for drags: while an edit is unanswered, only the newest position waits.
// That one goes anyway when the hand rests, and ahead of whatever the visitor does next.
function editor(model, el, onIdle = () => {}) {
  const unanswered = []
  let waiting = null, rest = null
  const busy = () => unanswered.length > 0 || waiting !== null
  function flush() {
    const edit = waiting
    waiting = null
    if (edit) send(...edit)
  }
  const send = (key, value = null) => new Promise((done) => {
    flush()
    unanswered.push(done)
    model.send_msg({key, value})
  })
  model.on("msg:custom", (detail) => {
    if (!detail.answered) return el.dispatchEvent(new CustomEvent("notice", {detail, bubbles: true, composed: true}))
    unanswered.shift()?.()
    // A drag waits for the redraw, so that a slow browser is not flooded.
    if (waiting) requestAnimationFrame(flush)
    else if (!busy()) onIdle()
  })
  for (const name of ["pointerup", "focusout"]) el.addEventListener(name, flush)
  el.addEventListener("click", ({target}) => {
    const source = target.closest("[data-edit]")
    if (source) send(source.dataset.edit, source.dataset.value)
  })
  function pace(...edit) {
    if (!busy()) return send(...edit)
    clearTimeout(rest)
    ;[waiting, rest] = [edit, setTimeout(flush, 400)]
  }
  return {send, busy, pace}
}

// Replaces a node's content. Open folds stay open, and a button that comes back keeps the focus.
function rewrite(node, html) {
  const focused = node.getRootNode().activeElement?.dataset
  const opened = [...node.querySelectorAll("details")].map((details) => details.open)
  node.innerHTML = html
  node.querySelectorAll("details").forEach((details, index) => (details.open = opened[index] ?? details.open))
  const same = ({dataset}) => dataset.edit === focused?.edit && dataset.value === focused.value
  Array.from(node.querySelectorAll("[data-edit]")).find(same)?.focus({preventScroll: true})
}
