const ICONS = {
  menu: "M4 7h10M18 7h2M4 17h2M10 17h10M16 5v4M8 15v4",
  undo: "M9 7 4 12l5 5M4 12h11a4 4 0 0 1 0 8h-2",
  redo: "m15 7 5 5-5 5M20 12H9a4 4 0 0 0 0 8h2",
  link: "M10 14a4 4 0 0 0 5.7 0l3-3A4 4 0 0 0 13 5.3l-1 1M14 10a4 4 0 0 0-5.7 0l-3 3A4 4 0 0 0 11 18.7l1-1",
  theme: "M20 14.5A8 8 0 0 1 9.5 4 8 8 0 1 0 20 14.5z",
}
const LOGO = `<svg viewBox="0 0 36 24" aria-hidden="true" fill="none" stroke-width="2.4" stroke-linecap="round">
  <path stroke="var(--background)" d="M1 21C8 21 7 7 12 7s4 14 11 14"/><path stroke="var(--signal)" d="M13 21C20 21 19 3 24 3s4 18 11 18"/></svg>`

function iconButton(icon, label, onclick, withText = false) {
  const node = element("button", {type: "button", class: "icon", "aria-label": label, title: label, onclick})
  node.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${ICONS[icon]}"/></svg>`
  if (withText) node.append(element("span", {}, label))
  return node
}

// Storage can be switched off or full, and the page works without it.
function remember(storage, key, value) {
  try {
    return value === undefined ? window[storage].getItem(key) : (window[storage].setItem(key, value), value)
  } catch {
    return null
  }
}

export function render({model}) {
  const edits = editor(model)
  const asked = new URLSearchParams(model.embedded ? "" : location.search)
  const narrow = matchMedia("(max-width: 900px)")
  const toast = element("div", {class: "toast", role: "status"})
  const tell = (...parts) => {
    toast.replaceChildren(...parts)
    clearTimeout(toast.timer)
    if (parts.length === 1) toast.timer = setTimeout(() => toast.replaceChildren(), 5000)
  }

  const tabs = model.tabs.map(([key, label]) =>
    element("button", {type: "button", role: "tab", id: `tab-${key}`, "data-tab": key, "aria-controls": "panel", onclick: () => edits.send("tab", key)}, label))
  const moveAmongTabs = (event) => {
    const index = tabs.indexOf(event.target)
    const target = {ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1}[event.key]
    if (target === undefined) return
    event.preventDefault()
    tabs.at(target % tabs.length).focus()
    tabs.at(target % tabs.length).click()
  }
  const panel = element("div", {id: "panel", role: "tabpanel"}, model.get_child("content"))
  const showTab = () => {
    for (const tab of tabs) {
      const chosen = tab.dataset.tab === model.tab
      tab.setAttribute("aria-selected", chosen)
      tab.tabIndex = chosen ? 0 : -1
    }
    panel.setAttribute("aria-labelledby", `tab-${model.tab}`)
    main.scrollTop = 0
  }

  const query = () => model.query + model.query_bulk
  const fits = () => query().length <= model.max_link
  const address = () => `${location.origin}${location.pathname}?${fits() ? query() : "kept=1"}`
  const showLink = () => {
    if (model.embedded || !model.query) return
    // A scenario too long for an address survives a reload in this tab's own storage.
    if (!fits()) remember("sessionStorage", "psdcore-scenario", query())
    try {
      history.replaceState(null, "", address())
    } catch {} // Safari limits how often the address may change; the next move catches up.
  }
  const linkSoon = () => {
    clearTimeout(toast.linkTimer)
    toast.linkTimer = setTimeout(showLink, 120)
  }
  const copyLink = async () => {
    // The answer comes after those to all earlier edits, and so after the link that holds them.
    await edits.send("link")
    if (!fits()) return tell("This scenario is too long for a link. Press “Save TOML” and share the file.")
    showLink()
    try {
      await navigator.clipboard.writeText(address())
      tell("Link copied. It opens this exact state.")
    } catch {
      tell("Copy the address from the address bar. It opens this exact state.")
    }
  }

  const setTheme = (dark) => {
    root.classList.toggle("dark", dark)
    theme.setAttribute("aria-pressed", dark)
    window.dispatchEvent(new Event("psdcore-theme"))
  }
  const theme = iconButton("theme", "Dark theme", () => {
    const dark = !root.classList.contains("dark")
    remember("localStorage", "psdcore-theme", dark ? "dark" : "light")
    setTheme(dark)
  })
  const setSidebar = (open) => {
    root.classList.toggle("open", open)
    menu.setAttribute("aria-expanded", open)
  }
  const menu = iconButton("menu", "Scenario settings", () => setSidebar(!root.classList.contains("open")))
  const undo = iconButton("undo", "Undo", () => edits.send("undo"))
  const redo = iconButton("redo", "Redo", () => edits.send("redo"))
  const showUndo = () => ([undo.disabled, redo.disabled] = [!model.can_undo, !model.can_redo])
  const brand = element("h1")
  brand.innerHTML = `${LOGO}psdcore`

  const main = element("main", {tabindex: -1}, model.get_child("top"), panel)
  const root = element(
    "div",
    {class: `app ${model.embedded ? "embedded" : ""}`, onkeydown: (event) => event.key === "Escape" && narrow.matches && setSidebar(false)},
    element("button", {type: "button", class: "skip", onclick: () => main.focus()}, "Skip to the results"),
    element("header", {}, menu, brand,
      element("div", {role: "tablist", "aria-label": "Views", onkeydown: moveAmongTabs}, ...tabs),
      element("div", {class: "actions"}, undo, redo, !model.embedded && iconButton("link", "Copy link", copyLink, true), theme)),
    element("aside", {"aria-label": "Scenario"}, model.get_child("sidebar")),
    main,
    toast,
  )

  model.on("tab", showTab)
  model.on("place", () => (main.scrollTop = 0))
  model.on(["can_undo", "can_redo"], showUndo)
  model.on("own_query", () => remember("sessionStorage", "psdcore-own", model.own_query))
  model.on(["query", "query_bulk"], linkSoon)
  window.addEventListener("psdcore-say", (event) => tell(event.detail))
  window.addEventListener("pagehide", showLink)
  model.document.on_event("connection_lost", () => {
    showLink()
    tell("The connection to the server was lost. Your scenario is kept. ", element("button", {type: "button", onclick: () => location.reload()}, "Reconnect"))
  })
  const own = remember("sessionStorage", "psdcore-own")
  if (asked.has("kept")) edits.send("restore", remember("sessionStorage", "psdcore-scenario"))
  if (own && performance.getEntriesByType("navigation")[0]?.type === "reload") edits.send("own", own)
  else remember("sessionStorage", "psdcore-own", "")

  const preferred = asked.get("theme") ?? remember("localStorage", "psdcore-theme")
  setTheme(preferred ? preferred === "dark" : matchMedia("(prefers-color-scheme: dark)").matches)
  setSidebar(!narrow.matches)
  narrow.addEventListener("change", () => setSidebar(!narrow.matches))
  model.on("after_render", () => window.dispatchEvent(new Event("psdcore-theme")))
  showTab()
  showUndo()
  return root
}
