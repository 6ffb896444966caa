import { sourceRows } from "spillway/code.js";
import { html } from "spillway/dom.js";
import { count, digits, duration, lineKey, percent, shape } from "spillway/format.js";
import { card, findings, heading, notes, placeLink, table, tag, tiles } from "spillway/parts.js";

const work = (tally) => tally.estimated_machine_instructions;
const share = (tally, total) => work(tally) / Math.max(1, work(total));

/** Each is `[title, its text for a tally, how hot that is]`. */
const measures = [
  ["Work", (tally, total) => percent(share(tally, total)), work],
  ["Executions", (tally) => count(tally.executions), (tally) => tally.executions],
  [
    "Lanes",
    (tally) => percent(tally.lane_utilization),
    (tally) => work(tally) * (1 - tally.lane_utilization),
  ],
  [
    "Divergent",
    (tally) => (tally.divergent_branches ? count(tally.divergent_branches) : ""),
    (tally) => tally.divergent_branches,
  ],
  [
    "Bank ways",
    (tally) => (tally.bank_turns ? digits(tally.bank_conflict_ways) : ""),
    (tally) => tally.bank_conflicts,
  ],
  [
    "Sectors a request",
    (tally) => (tally.global_requests ? digits(tally.sectors_per_request) : ""),
    (tally) => tally.sectors,
  ],
];

export const columns = () => [
  {
    title: "Time",
    value: (kernel) => kernel.measured?.time_us ?? 0,
    cell: (kernel) => (kernel.measured ? duration(kernel.measured.time_us) : ""),
  },
  { title: "Work", value: (kernel) => (kernel.total ? work(kernel.total) : 0), width: "9em" },
  {
    title: "Lanes",
    value: (kernel) => kernel.total?.lane_utilization ?? 0,
    lowIsBad: true,
    cell: (kernel) => (kernel.total ? percent(kernel.total.lane_utilization) : ""),
  },
  {
    title: "Limited by",
    value: (kernel) => kernel.verdict?.limit.replace("_", " ") ?? "not profiled",
    width: "9em",
  },
  {
    title: "Findings",
    value: (kernel) => [...new Set(kernel.findings?.map((one) => one.check))].join(" "),
    width: "minmax(9em, 2fr)",
  },
];

class HeatView {
  constructor(kernel) {
    this.tallies = new Map(kernel.lines.filter(work).map((line) => [lineKey(line), line]));
    this.rows = new Map();
    const rows = sourceRows(kernel.sources).map((row) => this.row(row, kernel.total));
    this.buttons = measures.map(([title], i) =>
      html("button", { type: "button", onclick: () => this.heatBy(i) }, title),
    );
    const head = html(
      "tr",
      {},
      this.buttons.map((button) => html("th", { class: "figure" }, button)),
      html("th"),
      html("th"),
    );
    this.element = card(
      ["Counts by line", html("span", { class: "dim" }, "choose a column for the heat")],
      html(
        "div",
        { class: "wide" },
        html("table", { class: "heat-map" }, html("thead", {}, head), html("tbody", {}, rows)),
      ),
      work(kernel.without_line) > 0 &&
        notes([`${percent(share(kernel.without_line, kernel.total))} of the work has no line.`]),
    );
    this.heatBy(0);
  }

  row({ key, label, text, divider }, total) {
    const tally = this.tallies.get(key);
    const row = html(
      "tr",
      { class: divider ? "dim" : "heat", "data-line": key, tabindex: -1 },
      measures.map(([, cell]) => html("td", { class: "figure" }, tally && cell(tally, total))),
      html("td", { class: "figure dim" }, label),
      html("td", { class: "source" }, text),
    );
    this.rows.set(key, row);
    return row;
  }

  heatBy(chosen) {
    const [, , heat] = measures[chosen];
    const most = Math.max(1, ...[...this.tallies.values()].map(heat));
    for (const [key, tally] of this.tallies)
      this.rows.get(key)?.style.setProperty("--heat", heat(tally) / most);
    for (const [i, button] of this.buttons.entries())
      button.setAttribute("aria-pressed", i === chosen);
  }

  show = (place) => this.rows.get(lineKey(place))?.focus();
}

function figures({ total, measured, floor, grid, block, wave_size }) {
  const rate = (label, { achieved, ceiling }, unit) =>
    achieved > 0 && [
      label,
      `${digits(achieved / 1e9)} ${unit}`,
      `${percent(achieved / ceiling)} of the measured ceiling`,
    ];
  return tiles(
    measured && ["time", duration(measured.time_us), "without probes"],
    floor?.distance && ["floor", duration(floor.us), `set by ${floor.limit}`],
    ["blocks", shape(grid), `of ${shape(block)} threads`],
    ["machine instructions", count(work(total)), "estimated"],
    ["lanes at work", percent(total.lane_utilization), `of ${wave_size}`],
    ["bank conflicts", count(total.bank_conflicts), `in ${count(total.bank_turns)} turns`],
    measured && rate("bandwidth, estimated", measured.bytes_per_second, "GB/s"),
    measured && rate("floats", measured.float_flops, "GFLOP/s"),
    measured && rate("doubles", measured.double_flops, "GFLOP/s"),
    measured?.region && ["timed lines", percent(measured.region.share), "of the warps' time"],
  );
}

export function detail(kernel, report) {
  if (kernel.skipped) return [heading(kernel), notes([`Not profiled: ${kernel.skipped}`])];
  const heat = new HeatView(kernel);
  const loop = (one) => [
    placeLink(one, heat.show),
    ...measures.map(([, cell]) => cell(one, kernel.total)),
  ];
  return [
    heading(
      kernel,
      kernel.simulated
        ? tag("simulated on the CPU", "warning")
        : tag(`counted on ${report.device}`),
    ),
    figures(kernel),
    notes([kernel.verdict.text, ...kernel.notes]),
    heat.element,
    html(
      "div",
      { class: "pair" },
      findings("Findings", kernel.findings, heat.show),
      kernel.loops.length > 0 &&
        card(
          "Loops",
          table(["Loop", ...measures.map(([title]) => `>${title}`)], kernel.loops.map(loop)),
        ),
    ),
  ];
}
