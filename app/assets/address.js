export function render({model, el}) {
  const edits = editor(model, el)
  const tell = (say) => el.dispatchEvent(new CustomEvent("notice", {detail: {say}, bubbles: true, composed: true}))
  const query = () => model.query + model.query_bulk
  const fits = () => query().length <= model.max_link
  function show() {
    // A scenario too long for an address survives a reload in this tab's own storage.
    if (!fits()) remember("sessionStorage", "scenario", query())
    try {
      history.replaceState(null, "", `?${fits() ? query() : "kept=1"}`)
    } catch {} // Safari limits how often the address may change; the next move catches up.
  }
  let timer = null
  model.on(["query", "query_bulk"], () => (clearTimeout(timer), (timer = setTimeout(show, 120))))
  window.addEventListener("pagehide", show)
  model.document.on_event("connection_lost", show)

  model.on("own_query", () => remember("sessionStorage", "own", model.own_query))
  if (new URLSearchParams(location.search).has("kept")) edits.send("restore", remember("sessionStorage", "scenario"))
  if (performance.getEntriesByType("navigation")[0]?.type !== "reload") remember("sessionStorage", "own", "")
  else if (remember("sessionStorage", "own")) edits.send("own", remember("sessionStorage", "own"))

  async function copyLink() {
    // The answer comes after those to all earlier edits, and so after the link that holds them.
    await edits.send("link")
    if (!fits()) return tell("This scenario is too long for a link. Press “Save TOML” and share the file.")
    show()
    const done = await copy(new URL(`?${query()}`, location).href).then(() => "Link copied.", () => "Copy the address from the address bar.")
    tell(`${done} It opens this exact state.`)
  }
  return Object.assign(parsed(model.template), {onclick: copyLink})
}
