const numbers = new Intl.NumberFormat("en");

export const count = (value) => numbers.format(value);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const countOf = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const digits = (value) => String(Number(value.toPrecision(3)));

export function bytes(value) {
  return value < 1024 ? `${value} B` : `${digits(value / 1024)} KiB`;
}

export function duration(microseconds) {
  if (microseconds >= 1e6) return `${digits(microseconds / 1e6)} s`;
  return microseconds >= 1e3 ? `${digits(microseconds / 1e3)} ms` : `${digits(microseconds)} µs`;
}

/** "256", or "32 × 8". */
export function shape(size) {
  return size.slice(0, Math.max(1, size.findLastIndex((length) => length > 1) + 1)).join(" × ");
}

export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const placeText = (place) => (place.line ? `${fileName(place.file)}:${place.line}` : "");
/** What the views of one source line share. Empty for code that has no line. */
export const lineKey = (place) => (place.line ? `${place.file}:${place.line}` : "");
