// Storage can be switched off or full, and the page works without it.
function remember(storage, key, value) {
  try {
    return value === undefined ? window[storage].getItem(`psdcore-${key}`) : window[storage].setItem(`psdcore-${key}`, value)
  } catch {}
}

const copy = async (text) => navigator.clipboard.writeText(text)
