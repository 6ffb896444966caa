// A chart of steps that redraws at the width it is given, so its text keeps its size.
import { html, svg } from "spillway/dom.js";

const edge = { left: 34, right: 12, top: 12, bottom: 22 };

/** Round numbers from 0 up to `most`. Powers of two suit registers, bytes and threads. */
function ticks(most, wanted, base) {
  const rough = Math.max(1, most / wanted);
  const power = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = (base === 2 ? [1, 2] : [1, 2, 5, 10]).map((m) => m * power).find((s) => s >= rough);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
}

export class StepChart {
  /**
   * `steps` are `[x, y]`: y holds from the x before, up to this one. `describe(index)` gives the readout
   * under the pointer, and `annotate(x, y)` more shapes, from the two scales.
   */
  constructor(options) {
    Object.assign(this, { xText: String, xBase: 2, ...options });
    this.right = this.steps.at(-1)[0];
    this.readout = html("span", { class: "readout" }, this.caption);
    this.frame = html("div", { style: `height: ${this.height}px` });
    this.element = html(
      "figure",
      {},
      html("figcaption", {}, html("b", {}, this.title), this.readout),
      this.frame,
    );
    new ResizeObserver(() => this.draw()).observe(this.frame);
  }

  x = (value) => edge.left + (value / this.right) * (this.width - edge.left - edge.right);
  y = (value) =>
    this.height - edge.bottom - (value / this.top) * (this.height - edge.top - edge.bottom);

  draw() {
    if (this.frame.clientWidth === 0 || this.frame.clientWidth === this.width) return;
    this.width = this.frame.clientWidth;
    this.pointer = svg("line", {
      class: "pointer",
      y1: this.y(0),
      y2: edge.top,
      visibility: "hidden",
    });
    const outline = this.outline();
    this.frame.replaceChildren(
      svg(
        "svg",
        {
          width: this.width,
          height: this.height,
          role: "group",
          "aria-label": `${this.title}: ${this.caption}`,
          onmousemove: (event) => this.point(this.indexAt(event)),
          onmouseleave: () => this.point(),
          onclick: (event) => this.onClick?.(this.indexAt(event)),
        },
        this.axes(),
        svg("path", { class: "area", d: `${outline}V${this.y(0)}H${this.x(0)}Z` }),
        svg("path", { class: "curve", d: outline }),
        this.pointer,
        this.annotate(this.x, this.y),
      ),
    );
  }

  /** Steps that share a pixel give their highest, so that no peak is lost. */
  outline() {
    const columns = new Map();
    for (const [x, y] of this.steps) {
      const column = Math.round(this.x(x));
      columns.set(column, Math.max(columns.get(column) ?? 0, y));
    }
    const path = [...columns].map(([column, y]) => `V${this.y(y).toFixed(1)}H${column}`);
    return `M${this.x(0)},${this.y(this.steps[0][1])}${path.join("")}`;
  }

  axes() {
    const across = ticks(this.right, this.width / 70, this.xBase).map((value) =>
      svg(
        "text",
        {
          x: this.x(value),
          y: this.height - 6,
          "text-anchor": value === this.right ? "end" : "middle",
        },
        this.xText(value),
      ),
    );
    const up = ticks(this.top, this.height / 32, 2).map((value) => [
      svg("line", {
        class: "grid",
        x1: this.x(0),
        x2: this.x(this.right),
        y1: this.y(value),
        y2: this.y(value),
      }),
      svg("text", { x: edge.left - 6, y: this.y(value) + 4, "text-anchor": "end" }, value),
    ]);
    return [across, up];
  }

  indexAt(event) {
    const pixel = event.clientX - this.frame.getBoundingClientRect().left;
    const index = this.steps.findIndex(([x]) => this.x(x) >= pixel);
    return index < 0 ? this.steps.length - 1 : index;
  }

  point(index) {
    this.readout.textContent = index === undefined ? this.caption : this.describe(index);
    this.pointer.setAttribute("visibility", index === undefined ? "hidden" : "visible");
    if (index !== undefined)
      this.pointer.setAttribute("transform", `translate(${this.x(this.steps[index][0])})`);
    this.onPoint?.(index);
  }
}
