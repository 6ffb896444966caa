// A list of any length that keeps only its visible rows in the document, with a cursor for the keys.
import { html } from "spillway/dom.js";

const margin = 8;
let lists = 0;

export class LongList {
  /** `makeRow(item)` gives an element of `rowHeight` pixels; `onChoose(item)` follows the cursor. */
  constructor({ label, rowHeight, makeRow, onChoose }) {
    Object.assign(this, {
      rowHeight,
      makeRow,
      onChoose,
      items: [],
      cursor: -1,
      id: `list-${lists++}`,
    });
    this.rows = new Map();
    this.canvas = html("div", { class: "rows" });
    this.element = html(
      "div",
      {
        class: "long-list",
        role: "listbox",
        "aria-label": label,
        tabindex: 0,
        style: `--row: ${rowHeight}px`,
        onscroll: () => this.draw(),
        onkeydown: (event) => this.press(event),
      },
      this.canvas,
    );
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  show(items) {
    this.items = items;
    this.cursor = -1;
    this.rows.clear();
    this.canvas.replaceChildren();
    this.canvas.style.height = `${items.length * this.rowHeight}px`;
    this.element.scrollTop = 0;
    this.draw();
  }

  /** Rows that stay in view are kept, so that a click or a selection of text survives a scroll. */
  draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.rowHeight) - margin);
    const end = Math.min(
      this.items.length,
      Math.ceil((scrollTop + clientHeight) / this.rowHeight) + margin,
    );
    for (const [index, row] of this.rows) {
      if (index >= first && index < end) continue;
      row.remove();
      this.rows.delete(index);
    }
    for (let index = end - 1; index >= first; --index) {
      if (!this.rows.has(index)) this.add(index);
    }
    this.canvas.style.paddingTop = `${first * this.rowHeight}px`;
    this.decorate();
  }

  add(index) {
    const row = this.makeRow(this.items[index]);
    row.id = `${this.id}-${index}`;
    row.setAttribute("role", "option");
    row.addEventListener("click", () => this.choose(index));
    this.canvas.insertBefore(row, this.rows.get(index + 1) ?? null);
    this.rows.set(index, row);
  }

  decorate() {
    for (const [index, row] of this.rows) {
      row.setAttribute("aria-selected", index === this.cursor);
      this.onDecorate?.(row, this.items[index]);
    }
    this.element.setAttribute("aria-activedescendant", this.rows.get(this.cursor)?.id ?? "");
  }

  /** `centred` puts the row in the upper half, to show what follows it. */
  moveTo(index, centred = false) {
    this.cursor = index;
    const { scrollTop, clientHeight } = this.element;
    const top = index * this.rowHeight;
    const room = centred ? clientHeight / 2 : clientHeight;
    const nearest = Math.min(top, Math.max(scrollTop, top + this.rowHeight - room));
    if (index >= 0 && nearest !== scrollTop)
      this.element.scrollTop = centred ? top - clientHeight / 4 : nearest;
    this.draw();
  }

  choose(wanted) {
    if (this.items.length === 0) return;
    const index = Math.min(Math.max(wanted, 0), this.items.length - 1);
    this.moveTo(index);
    this.onChoose(this.items[index]);
  }

  press(event) {
    const page = Math.floor(this.element.clientHeight / this.rowHeight);
    const step = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.choose(this.cursor + step);
  }
}
