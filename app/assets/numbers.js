const grouped = new Intl.NumberFormat("en", {maximumFractionDigits: 12}).format
const superscript = (power) => [...String(power)].map((digit) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(digit)]).join("")

// Writes 10^exponent, which may be far too small for a float.
function powerOfTen(exponent, digits = 3) {
  if (exponent === -Infinity) return "0"
  if (!Number.isFinite(exponent)) return "–"
  if (exponent > -3.001 && exponent < 4.999) return grouped(Number((10 ** exponent).toPrecision(digits)))
  let power = Math.floor(exponent)
  let mantissa = Number((10 ** (exponent - power)).toPrecision(digits))
  if (mantissa >= 10) [mantissa, power] = [1, power + 1]
  return `${mantissa === 1 ? "" : `${mantissa}×`}10${superscript(power)}`
}

function plainNumber(value, digits = 4) {
  if (!Number.isFinite(value)) return "–"
  if (value === 0) return "0"
  const size = Math.abs(value)
  const ordinary = size >= 1e-3 && (size < 1e6 || digits > 3)
  const text = ordinary
    ? grouped(Number(size.toPrecision(digits)))
    : powerOfTen(Math.log10(size), digits)
  return (value < 0 ? "−" : "") + text
}

function tickWriter(axis) {
  return (tick, ticks) => {
    if (axis.bare) return ""
    if (axis.log) return powerOfTen(tick, 7)
    const step = Math.abs(ticks.length > 1 ? ticks[1] - ticks[0] : tick) || 1
    if (Math.abs(tick) < step * 1e-6) return "0"
    return plainNumber(tick, Math.min(Math.max(Math.floor(Math.log10(Math.abs(tick) / step)) + 2, 2), 15))
  }
}
