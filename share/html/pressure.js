// The live registers along a kernel, and what holds them at the peak.
import { StepChart } from "spillway/chart.js";
import { html, svg } from "spillway/dom.js";
import { count, lineKey, placeText } from "spillway/format.js";
import { bar, card, placeLink, table } from "spillway/parts.js";

export function holdersTable(holders, unit, show) {
  const most = Math.max(1, ...holders.map((holder) => holder.registers));
  const rows = holders.map((holder) => [
    html("code", {}, holder.name),
    placeLink(holder, show),
    holder.kind,
    holder.registers,
    bar(holder.registers / most, holder.kind),
    placeLink(holder.next_use, show),
    holder.cheap_registers || "",
  ]);
  return table(
    ["Holder", "Made at", "Kind", `>${unit}`, "", "Next used at", ">Cheap to recompute"],
    rows,
  );
}

/** The holders side by side, each as wide as its share. */
function holdersStrip(holders) {
  const part = (holder) =>
    html(
      "span",
      {
        class: holder.kind,
        style: `flex: ${holder.registers}`,
        title: `${holder.name}: ${holder.registers}`,
      },
      html("span", {}, `${holder.name} `, html("b", {}, holder.registers)),
    );
  return html("span", { class: "strip" }, holders.map(part));
}

function level(value, text, x, y) {
  return [
    svg("line", { class: "level", x1: x(0), x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: x(0) + 6, y: y(value) + 13 }, text),
  ];
}

function peakButton(peak, cx, cy, open) {
  const onclick = (event) => {
    event.stopPropagation();
    open();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  };
  const label = `The peak of ${peak.live}: show its holders`;
  return svg(
    "circle",
    {
      class: "peak",
      r: 7,
      cx,
      cy,
      tabindex: 0,
      role: "button",
      "aria-label": label,
      onclick,
      onkeydown,
    },
    svg("title", {}, label),
  );
}

/** By instruction where the page has the machine code, and else by source line. */
function samples(kernel, machine) {
  if (machine.length > 0) {
    return {
      along: "instruction",
      points: machine,
      peak: machine.findIndex((row) => row.offset === kernel.peak.offset),
    };
  }
  const points = kernel.pressure.map((line) => ({
    live: line.live,
    place: line,
    key: lineKey(line),
  }));
  return {
    along: "source line",
    points,
    peak: points.findIndex((point) => point.live === kernel.peak.live),
  };
}

function curve(kernel, machine, words, code, open) {
  const { along, points, peak } = samples(kernel, machine);
  if (points.length === 0) return null;
  const allocated = kernel.resources.registers;
  const next = kernel.occupancy.next;
  const [value, text] = next?.registers
    ? [next.registers, `${next.registers} would give ${next.waves} ${words.waves}`]
    : [allocated, `${allocated} are allocated`];
  return new StepChart({
    title: `by ${along}`,
    caption: `${kernel.peak.live} of ${allocated} are live at the peak`,
    steps: points.map((point, i) => [i + 1, point.live ?? 0]),
    height: 135,
    top: Math.max(allocated, kernel.peak.live, 1),
    xBase: 10,
    xText: count,
    describe: (i) =>
      `${points[i].live} live  ${placeText(points[i].place)}  ${points[i].text ?? ""}`,
    annotate: (x, y) => [
      level(value, text, x, y),
      peak >= 0 && peakButton(kernel.peak, x(peak + 0.5), y(kernel.peak.live), open),
    ],
    onPoint: (i) => code?.hover(points[i]?.key),
    onClick: (i) => code?.showPlace({ ...points[i].place, offset: points[i].offset }),
  }).element;
}

/** The card with the curve, and the one with the holders, which its peak opens. */
export function pressureCards(kernel, machine, words, code, show) {
  const { peak } = kernel;
  if (!peak) return [];
  const holders = html(
    "details",
    { class: "card holders" },
    html(
      "summary",
      {},
      html("b", {}, "Holders at the peak "),
      html("span", { class: "dim" }, placeText(peak)),
      holdersStrip(peak.holders),
    ),
    holdersTable(peak.holders, words.registers, show),
    peak.scalar_holders.length > 0 &&
      holdersTable(peak.scalar_holders, words.scalar_registers || "Scalar", show),
  );
  const open = () => {
    holders.open = true;
    holders.scrollIntoView({ block: "nearest" });
    code?.showPlace(peak);
  };
  const chart = curve(kernel, machine, words, code, open);
  return [chart && card(`Live ${words.registers}`, chart), holders];
}
