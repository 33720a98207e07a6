export function render({model, el}) {
  const root = parsed(model.template)
  const [main, tabs, panel, toast, menu, theme, reconnect] =
    "main [role=tablist] #panel .toast>span .menu .theme .reconnect".split(" ").map((selector) => root.querySelector(selector))
  const part = (selector) => root.querySelector(selector)
  const edits = editor(model, el)
  const asked = new URLSearchParams(model.embedded ? "" : location.search)
  root.classList.toggle("embedded", model.embedded)
  part("aside").append(model.get_child("sidebar"))
  if (model.address) part(".address").append(model.get_child("address"))
  main.prepend(model.get_child("top"))
  panel.append(model.get_child("content"))
  part(".skip").onclick = () => main.focus()

  function tell(message) {
    clearTimeout(toast.timer)
    toast.textContent = message
    if (reconnect.hidden) toast.timer = setTimeout(() => toast.replaceChildren(), 5000)
  }
  const save = ({download, content}) => Object.assign(parsed("<a></a>"), {download, href: URL.createObjectURL(new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))]))}).click()
  el.addEventListener("notice", ({detail}) => {
    if (detail.say) tell(detail.say)
    else if (detail.copy) copy(detail.copy).then(() => tell("Copied to the clipboard."), () => save(detail))
    else if (detail.download) save(detail)
  })
  // After a list changes, another item's button lands under the pointer. The second half of a double click must not press it.
  root.addEventListener("click", (event) => event.detail > 1 && event.composedPath().some((node) => node.matches?.(".once")) && event.stopPropagation(), true)
  // On a closed list that acts at once, the arrow keys would set off each option in turn.
  root.addEventListener("keydown", (event) => {
    if (!/^(Arrow|Page|Home|End)/.test(event.key) || !event.composedPath().some((node) => node.matches?.(".acts"))) return
    event.preventDefault()
    event.composedPath()[0].showPicker?.()
  })

  follow(model, "tabs", () => {
    const focused = tabs.matches(":focus-within")
    rewrite(tabs, model.tabs)
    const chosen = tabs.querySelector("[aria-selected=true]")
    if (focused) chosen.focus()
    panel.ariaLabel = chosen.textContent
    part(".manual").href = chosen.dataset.manual
  })
  tabs.onkeydown = (event) => {
    const all = [...tabs.children]
    const index = {ArrowRight: all.indexOf(event.target) + 1, ArrowLeft: all.indexOf(event.target) - 1, Home: 0, End: -1}[event.key]
    if (index !== undefined) event.preventDefault(), all.at(index % all.length).focus(), all.at(index % all.length).click()
  }
  model.on(["tabs", "place"], () => (main.scrollTop = 0))
  // They stay pressable, since an edit may be on its way.
  follow(model, ["can_undo", "can_redo"], () => ([part(".undo").ariaDisabled, part(".redo").ariaDisabled] = [!model.can_undo, !model.can_redo]))

  reconnect.onclick = () => location.reload()
  model.document.on_event("connection_lost", () => ((reconnect.hidden = false), tell("The connection to the server was lost. Your scenario is kept.")))

  function setTheme(name) {
    theme.ariaPressed = root.classList.toggle("dark", name === "dark")
    edits.send("theme", name)
  }
  setTheme(asked.get("theme") ?? remember("localStorage", "theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"))
  theme.onclick = () => {
    const name = root.matches(".dark") ? "light" : "dark"
    remember("localStorage", "theme", name)
    setTheme(name)
  }

  const narrow = matchMedia("(max-width: 900px)")
  const setSidebar = (open) => (menu.ariaExpanded = root.classList.toggle("open", open))
  menu.onclick = () => setSidebar(!root.matches(".open"))
  root.addEventListener("keydown", ({key}) => key === "Escape" && narrow.matches && setSidebar(false))
  narrow.addEventListener("change", () => setSidebar(!narrow.matches))
  setSidebar(!narrow.matches)
  return root
}
