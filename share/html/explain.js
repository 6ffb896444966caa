import { CodeView, machineRows } from "spillway/code.js";
import { html } from "spillway/dom.js";
import { bytes, count, digits, duration, shape } from "spillway/format.js";
import { occupancyCard } from "spillway/occupancy.js";
import {
  bar,
  card,
  findings,
  gate,
  heading,
  notes,
  placeLink,
  table,
  tag,
  tiles,
  toned,
} from "spillway/parts.js";
import { holdersTable, pressureCards } from "spillway/pressure.js";

const blockOrigins = {
  option: "from --block",
  kernel_attribute: "as the kernel requires",
  launch_site: "from its launch site",
  launch_bounds: "from its launch bounds",
  assumed: "assumed; pass --block",
};

function limiterText({ limiter }, words) {
  const { registers, scalar_registers, shared } = words;
  return {
    none: "",
    registers,
    scalar_registers,
    shared_memory: shared,
    barriers: "barriers",
    block_size: "block size",
  }[limiter];
}

const share = ({ occupancy }) => occupancy.waves / occupancy.max_waves;

function bytesColumn(title, field, tone) {
  const value = (kernel) => kernel.resources[field];
  return {
    title,
    value,
    width: "5.5em",
    cell: (kernel) => (value(kernel) ? toned(bytes(value(kernel)), tone) : ""),
  };
}

export const columns = (report) => [
  { title: "SIMD", value: (kernel) => kernel.simd_width ?? 0, width: "4em", lowIsBad: true },
  { title: "Registers", value: (kernel) => kernel.resources.registers, width: "6em" },
  bytesColumn("Spills", "spill_bytes", "error"),
  bytesColumn("Stack", "stack_bytes"),
  bytesColumn("Shared", "shared_bytes"),
  {
    title: "Occupancy",
    value: share,
    lowIsBad: true,
    width: "9em",
    cell: (kernel) => [
      `${kernel.occupancy.waves}/${kernel.occupancy.max_waves} `,
      bar(share(kernel)),
    ],
  },
  {
    title: "Limited by",
    value: (kernel) => limiterText(kernel.occupancy, report.words[kernel.target]),
    width: "8em",
  },
  { title: "Instructions", value: (kernel) => kernel.instructions, width: "7em" },
  {
    title: "Findings",
    width: "minmax(9em, 3fr)",
    value: (kernel) => Object.keys(kernel.checks).join(" "),
    rank: (kernel) =>
      Object.values(kernel.checks).reduce(
        (sum, severity) => sum + { note: 1, warning: 100, error: 10000 }[severity],
        0,
      ),
    cell: (kernel) =>
      Object.entries(kernel.checks).map(([check, severity]) => tag(check, severity)),
  },
];

function figures(kernel, words) {
  const { resources, occupancy } = kernel;
  const limiter = limiterText(occupancy, words);
  const dynamic = occupancy.dynamic_shared_bytes;
  const scalars =
    words.scalar_registers && `and ${resources.scalar_registers} ${words.scalar_registers}`;
  const unlinked = kernel.callees?.some((one) => one.unlinked);
  const stack = kernel.unbounded_stack
    ? "of an unbounded stack"
    : `of ${unlinked ? "at least " : ""}${bytes(resources.stack_bytes)} of stack`;
  return tiles(
    [
      words.registers,
      `${unlinked ? "≥ " : ""}${resources.registers}`,
      kernel.simd_width ? `at SIMD${kernel.simd_width}` : scalars,
    ],
    [
      `${words.waves} ${words.where}`,
      `${unlinked ? "≤ " : ""}${occupancy.waves} of ${occupancy.max_waves}`,
      limiter && `limited by ${limiter}`,
      limiter ? "warning" : "good",
    ],
    [
      "spills",
      bytes(resources.spill_bytes),
      stack,
      resources.spill_bytes > 0 || kernel.unbounded_stack ? "error" : "",
    ],
    [words.shared, bytes(resources.shared_bytes), dynamic > 0 && `and ${bytes(dynamic)} at launch`],
    [
      "instructions",
      count(kernel.instructions),
      kernel.bundles && `${digits(kernel.ops_per_bundle)} operations a bundle`,
    ],
    ["threads a block", shape(occupancy.block), blockOrigins[occupancy.block_from]],
    kernel.compile_time && [
      "build",
      duration(1e6 * kernel.compile_time.seconds),
      `in the ${kernel.compile_time.stage}`,
    ],
  );
}

function became(loop) {
  if (loop.fate === "removed") return "no loop";
  return loop.fate === "fully_unrolled" ? `all ${loop.unrolled}` : (loop.unrolled ?? "a loop");
}

const perTrip = (loop) =>
  loop.instructions_per_iteration ? digits(loop.instructions_per_iteration) : "";

function loopsCard(loops, words, show) {
  const row = (loop) => [
    placeLink(loop, show),
    loop.requested,
    became(loop),
    count(loop.instructions),
    perTrip(loop),
    loop.registers || "",
  ];
  return (
    loops?.length > 0 &&
    card(
      "Loops",
      table(
        ["Loop", ">Asked", ">Unrolled", ">Instructions", ">A trip", `>${words.registers}`],
        loops.map(row),
      ),
    )
  );
}

function unrollCard(unroll, words) {
  if (!unroll) return null;
  const row = ({ factor, loop, resources, waves }) => [
    factor,
    became(loop),
    perTrip(loop),
    resources.registers,
    bytes(resources.spill_bytes),
    waves,
    factor === unroll.recommended && tag("recommended", "good"),
  ];
  const titles = [
    ">Asked",
    ">Unrolled",
    ">Instructions a trip",
    `>${words.registers}`,
    ">Spills",
    `>${words.waves}`,
    "",
  ];
  return card(
    ["Unrolling ", placeLink(unroll)],
    table(titles, unroll.trials.map(row)),
    notes([
      `${unroll.recommended} is ${unroll.reason}. That is an estimate; \`spillway tune\` times them.`,
    ]),
  );
}

function buildsCard(builds) {
  const rows = (build) =>
    build.stages.map((stage) => [
      build.name,
      build.target,
      stage.stage,
      duration(1e6 * stage.seconds),
      `${digits(stage.peak_bytes / 2 ** 20)} MiB`,
    ]);
  return (
    builds &&
    card(
      "Build time",
      table(["Input", "Target", "Stage", ">Time", ">Peak memory"], builds.flatMap(rows)),
    )
  );
}

export const before = (report) => [
  gate(report.gate),
  notes(report.skipped.map((part) => `left out: ${part}`)),
];
export const after = (report) => buildsCard(report.builds);

export function detail(kernel, report) {
  const words = report.words[kernel.target];
  const machine = machineRows(kernel.listing ?? []);
  const code =
    machine.length + kernel.sources.length > 0 ? new CodeView(kernel, machine, words) : undefined;
  const show =
    code &&
    ((place) => {
      code.element.scrollIntoView({ block: "nearest" });
      code.showPlace(place);
    });
  // The panes can scroll only once they are in the document.
  if (code && kernel.peak) queueMicrotask(() => code.showPlace(kernel.peak));
  const [pressure, holders] = pressureCards(kernel, machine, words, code, show);
  return [
    heading(kernel),
    figures(kernel, words),
    notes(kernel.notes),
    findings("Findings", kernel.findings, show),
    html("div", { class: "pair" }, pressure, occupancyCard(kernel, words)),
    holders,
    kernel.at &&
      card(
        ["At ", placeLink(kernel.at, show)],
        holdersTable(kernel.at.holders, words.registers, show),
      ),
    code?.element,
    html(
      "div",
      { class: "pair" },
      loopsCard(kernel.loops, words, show),
      unrollCard(kernel.unroll, words),
    ),
  ];
}
