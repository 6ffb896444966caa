// The table of kernels, which sorts and filters.
import { html } from "spillway/dom.js";
import { count, countOf, fileName } from "spillway/format.js";
import { LongList } from "spillway/long_list.js";

const nameColumns = [
  { title: "Kernel", value: (kernel) => kernel.name, width: "minmax(14em, 5fr)", mono: true },
  {
    title: "In",
    value: (kernel) => kernel.origin ?? "",
    cell: (kernel) => fileName(kernel.origin ?? ""),
    width: "minmax(6em, 1.4fr)",
  },
  { title: "Target", value: (kernel) => kernel.target, width: "7em", ifVaried: true },
];

const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);

/**
 * A column has a `title`, a `value` to sort by and a `width`. It may have a `cell` to show, a `rank` to
 * sort by in place of its value, and `lowIsBad`. One that is empty for every kernel is left out,
 * and with `ifVaried` so is one that is the same for all.
 */
export class KernelList {
  constructor(kernels, columns, onChoose) {
    this.kernels = kernels;
    const tells = ({ value, ifVaried }) =>
      kernels.some(ifVaried ? (kernel) => value(kernel) !== value(kernels[0]) : value);
    this.columns = [...nameColumns, ...columns].filter(tells);
    this.figures = new Set(
      this.columns.filter((column) => typeof column.value(kernels[0]) === "number"),
    );
    this.list = new LongList({
      label: "Kernels",
      rowHeight: 26,
      makeRow: (kernel) => this.row(kernel),
      onChoose: (kernel) => {
        this.chosen = kernel;
        onChoose(kernel);
      },
    });
    this.titles = this.columns.map((column) => this.title(column));
    this.status = html("span", { class: "dim", role: "status" });
    const widths = this.columns.map((column) => column.width ?? "6.5em").join(" ");
    this.element = html(
      "section",
      { class: "card kernels", style: `--columns: ${widths}` },
      html("div", { class: "kernel titles" }, this.titles),
      this.list.element,
    );
    this.filter("");
  }

  title(column) {
    const kind = this.figures.has(column) ? "figure" : undefined;
    return html(
      "button",
      { type: "button", class: kind, onclick: () => this.sortBy(column) },
      column.title,
    );
  }

  row(kernel) {
    const cell = (column) => {
      const value = column.value(kernel);
      const isFigure = this.figures.has(column);
      return html(
        "span",
        { class: isFigure ? "figure" : column.mono && "mono", title: isFigure ? undefined : value },
        column.cell?.(kernel) ?? (isFigure ? count(value) : value),
      );
    };
    return html("div", { class: "kernel" }, this.columns.map(cell));
  }

  /** The worst first; then the other way; then the report's own order. */
  sortBy(column) {
    const worst = (this.figures.has(column) || column.rank) && !column.lowIsBad ? -1 : 1;
    if (this.order?.column !== column) this.order = { column, sign: worst };
    else this.order = this.order.sign === worst ? { column, sign: -worst } : undefined;
    for (const [i, title] of this.titles.entries()) {
      const sign = this.order?.column === this.columns[i] ? this.order.sign : 0;
      title.dataset.order = ["descending", "", "ascending"][sign + 1];
    }
    this.update();
  }

  /** Every word must occur in one of the kernel's texts. */
  filter(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const texts = [...nameColumns, ...this.columns].filter((column) => !this.figures.has(column));
    const matches = (kernel) => {
      const text = texts
        .map((column) => column.value(kernel))
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.matching = words.length > 0 ? this.kernels.filter(matches) : this.kernels;
    const share = words.length > 0 ? `${count(this.matching.length)} of ` : "";
    this.status.textContent = share + countOf(this.kernels.length, "kernel");
    this.update();
  }

  update() {
    const key = this.order?.column.rank ?? this.order?.column.value;
    const shown = key
      ? this.matching.toSorted((a, b) => this.order.sign * compare(key(a), key(b)))
      : this.matching;
    this.list.show(shown);
    this.list.cursor = shown.indexOf(this.chosen);
    this.list.decorate();
  }

  step(by) {
    this.list.choose(this.list.cursor + by);
  }
}
