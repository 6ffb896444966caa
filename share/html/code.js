// Source, IR and machine code side by side. Rows that come from one source line light up together.
import { html } from "spillway/dom.js";
import { lineKey } from "spillway/format.js";
import { LongList } from "spillway/long_list.js";

/** Every excerpt's lines, with a row that names its file and one for each gap. */
export function sourceRows(sources) {
  return sources.flatMap(({ file, lines }) => [
    ...(sources.length > 1 ? [{ text: file, divider: true }] : []),
    ...lines.flatMap(([line, text], i) => [
      ...(i > 0 && lines[i - 1][0] !== line - 1 ? [{ text: "⋯", divider: true }] : []),
      { key: lineKey({ file, line }), label: line, text },
    ]),
  ]);
}

export function machineRows(listing) {
  const rows = listing.flatMap((line) =>
    line.machine.map((one) => ({
      ...one,
      key: lineKey(line),
      place: line,
      label: one.offset.toString(16),
    })),
  );
  return rows.sort((a, b) => a.position - b.position);
}

function irRows(listing) {
  const rows = listing.flatMap((line) =>
    line.ir.map((text, i) => ({
      key: lineKey(line),
      position: line.ir_positions[i],
      label: line.line || "",
      text,
    })),
  );
  return rows.sort((a, b) => a.position - b.position);
}

/** Picks out the operation, after any result or guard. */
function instruction(text) {
  const [, lead, operation, rest] = /^((?:\S+ = |@\S+ +)?(?:tail )?)(\S*)(.*)$/s.exec(text);
  return [lead, html("b", {}, operation), rest];
}

export class CodeView {
  constructor(kernel, machine, words) {
    this.most = kernel.peak?.live ?? 0;
    this.panes = [];
    const live = new Map((kernel.pressure ?? []).map((line) => [lineKey(line), line.live]));
    const marks = new Map((kernel.findings ?? []).toReversed().map((one) => [lineKey(one), one]));
    const source = sourceRows(kernel.sources).map((row) => ({
      ...row,
      live: live.get(row.key),
      mark: marks.get(row.key),
    }));
    const panes = [
      this.pane("Source", source, (text) => text),
      this.pane(words.ir === "ptx" ? "PTX" : "IR", irRows(kernel.listing ?? []), instruction),
      this.pane(words.machine.toUpperCase(), machine, instruction),
    ];
    this.element = html(
      "section",
      { class: "card code" },
      html(
        "h3",
        {},
        "Code",
        this.most > 0 &&
          html("span", { class: "dim" }, `with the ${words.registers} that are live`),
        this.finder(),
      ),
      html("div", { class: "panes" }, panes),
    );
  }

  pane(title, rows, paint) {
    if (rows.length === 0) return null;
    const withLive = rows.some((row) => row.live);
    const list = new LongList({
      label: title,
      rowHeight: 19,
      makeRow: (row) => this.row(row, paint, withLive),
      onChoose: (row) => this.select(row.key, list),
    });
    list.onDecorate = (element, { key }) => {
      element.classList.toggle("linked", Boolean(key) && key === this.selected);
      element.classList.toggle("hovered", Boolean(key) && key === this.hovered);
    };
    list.show(rows);
    this.panes.push(list);
    return html(
      "div",
      { class: "pane", onmouseleave: () => this.hover() },
      html("h4", {}, title),
      list.element,
    );
  }

  row(row, paint, withLive) {
    if (row.divider) return html("div", { class: "line divider" }, row.text);
    const heat = `--heat: ${this.most > 0 ? Math.min(1, (row.live ?? 0) / this.most) : 0}`;
    return html(
      "div",
      { class: "line", "data-line": row.key, onmouseenter: () => this.hover(row.key) },
      html(
        "span",
        { class: `label ${row.mark?.severity ?? ""}`, title: row.mark?.message },
        row.label,
      ),
      withLive && html("span", { class: "live heat", style: heat }, row.live),
      html("span", {}, paint(row.text)),
    );
  }

  finder() {
    this.found = html("span", { class: "dim", role: "status" });
    const onkeydown = (event) =>
      event.key === "Enter" && this.find(event.target.value, event.shiftKey ? -1 : 1);
    const oninput = (event) => this.find(event.target.value, 0);
    return html(
      "span",
      { class: "aside" },
      this.found,
      html("input", {
        type: "search",
        placeholder: "Find in code",
        "aria-label": "Find in code",
        onkeydown,
        oninput,
      }),
    );
  }

  /** Goes `step` matches on, through all panes; 0 starts afresh. */
  find(query, step) {
    const wanted = query.toLowerCase();
    const matches = this.panes.flatMap((list) =>
      list.items.flatMap((row, index) =>
        wanted && row.text.toLowerCase().includes(wanted) ? [{ list, index }] : [],
      ),
    );
    this.match = step === 0 ? 0 : (this.match + step + matches.length) % matches.length;
    this.found.textContent =
      matches.length > 0 ? `${this.match + 1} of ${matches.length}` : query && "no match";
    if (matches.length > 0) this.showRow(matches[this.match].list, matches[this.match].index);
  }

  hover(key) {
    this.hovered = key;
    for (const list of this.panes) list.decorate();
  }

  /** Brings a line into view in every pane but the one that it was chosen in. */
  select(key, origin) {
    this.selected = key;
    for (const list of this.panes) {
      if (list === origin) list.decorate();
      else list.moveTo(key ? list.items.findIndex((row) => row.key === key) : -1, true);
    }
  }

  showRow(list, index) {
    list.moveTo(index, true);
    this.select(list.items[index].key, list);
  }

  /** An instruction where `offset` is one; else the line. */
  showPlace(place) {
    const machine = this.panes.at(-1);
    const index = machine.items.findIndex(
      (row) => row.offset !== undefined && row.offset === place.offset,
    );
    if (index >= 0) this.showRow(machine, index);
    else this.select(lineKey(place));
  }
}
