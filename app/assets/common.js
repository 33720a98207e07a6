// Builds an element. Children that are strings become text, never markup.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value)
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value)
  }
  node.append(...children.filter((child) => child != null && child !== false && child !== ""))
  return node
}

const say = (detail) => window.dispatchEvent(new CustomEvent("psdcore-say", {detail}))

const PATIENCE_MS = 20000

// Sends one edit at a time. While one is unanswered, a newer edit of a key replaces its waiting one.
// No edit overtakes an older one that waits in another part of the page, so that a button acts on what was just typed.
function editor(model, onIdle = () => {}) {
  const waiting = new Map()
  const queues = (window.psdcoreQueues ??= new Set()).add(waiting)
  const isOvertaking = ({time}) =>
    performance.now() - time < PATIENCE_MS && [...queues].some((queue) => queue !== waiting && queue.values().next().value?.time < time)
  let sent = null
  const next = () => {
    const [first] = waiting.values()
    sent = first ?? null
    if (!sent) return onIdle()
    if (isOvertaking(first)) return setTimeout(next, 10)
    waiting.delete(sent.key)
    model.send_msg({key: sent.key, value: sent.value})
  }
  model.on("msg:custom", (message) => {
    if (message.say) say(message.say)
    else if (message.copy) copy(message.download, message.content)
    else if (message.download) save(message.download, message.content)
    if (!message.answered) return
    sent?.done()
    // A drag waits for the redraw, so that a slow browser is not flooded.
    if (waiting.size && !document.hidden) requestAnimationFrame(next)
    else next()
  })
  return {
    busy: (key) => sent?.key === key || waiting.has(key),
    send: (key, value = null) =>
      new Promise((done) => {
        waiting.delete(key)
        waiting.set(key, {key, value, done, time: performance.now()})
        if (!sent) next()
      }),
  }
}

function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64)
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))
}

function save(name, content) {
  const url = URL.createObjectURL(new Blob([bytesOf(content)]))
  element("a", {href: url, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(url), 60000)
}

async function copy(name, content) {
  try {
    await navigator.clipboard.writeText(new TextDecoder().decode(bytesOf(content)))
    say("Copied to the clipboard.")
  } catch {
    save(name, content)
  }
}
