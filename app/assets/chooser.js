const CHUNK_BYTES = 3 << 20

export function render({model, el}) {
  const root = parsed(`<div class="chooser"><div></div><div></div><p class="help" role="status"></p></div>`)
  const [button, notes, status] = root.children
  const edits = editor(model, el)
  let current = null
  model.on("msg:custom", ({refused}) => refused && (current = null))
  async function upload(files) {
    const size = (current = files).reduce((sum, file) => sum + file.size, 0)
    await edits.send("start", files.map((file) => file.size))
    let sent = 0
    for (const file of files) {
      for (let start = 0; current === files && (start === 0 || start < file.size); start += CHUNK_BYTES, sent += CHUNK_BYTES) {
        const reader = new FileReader()
        await new Promise((loaded) => Object.assign(reader, {onloadend: loaded}).readAsDataURL(new Blob([file.slice(start, start + CHUNK_BYTES)])))
        if (reader.error) return (status.textContent = `${file.name} could not be read.`)
        if (size > CHUNK_BYTES) status.textContent = `Uploading, ${Math.round((100 * sent) / size)}%`
        const last = file === files.at(-1) && start + CHUNK_BYTES >= file.size
        if (current === files) await edits.send("chunk", {data: reader.result.split(",")[1] ?? "", name: start ? null : file.name, last})
      }
    }
    status.textContent = ""
  }
  const take = ({files}) => files.length && upload([...files].slice(0, button.firstChild.multiple ? undefined : 1))
  root.onchange = ({target}) => (take(target), (target.value = ""))
  root.ondragover = (event) => event.preventDefault()
  root.ondrop = (event) => (event.preventDefault(), take(event.dataTransfer))
  follow(model, "html", () => rewrite(button, model.html))
  follow(model, "notes", () => rewrite(notes, model.notes))
  return root
}
