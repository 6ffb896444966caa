import { bytes, count, digits } from "spillway/format.js";
import { card, heading, moves, notes, patch, placeLink, table, tag } from "spillway/parts.js";
import { holdersTable } from "spillway/pressure.js";

const verdict = ({ met }) => (met ? tag("fits", "good") : tag("does not fit", "error"));

export const columns = () => [
  {
    title: "Budget",
    value: (kernel) => (kernel.sweep ? "" : kernel.met ? "fits" : "does not fit"),
    cell: verdict,
    width: "8em",
  },
  { title: "Registers", value: (kernel) => kernel.before.registers },
  { title: "Fitted", value: (kernel) => (kernel.sweep ? 0 : kernel.after.registers) },
];

function budgetText({ registers, scalar_registers, waves, simd_width, no_spills }, words) {
  return [
    simd_width && `SIMD${simd_width}`,
    registers && `${registers} ${words.registers}`,
    scalar_registers && `${scalar_registers} ${words.scalar_registers}`,
    waves && `${waves} ${words.waves}`,
    no_spills && "no spills",
  ]
    .filter(Boolean)
    .join(" and ");
}

function stages(fitting) {
  const changed = fitting.route !== "unchanged";
  return [
    changed && !fitting.budget.simd_width && ["the cap alone", fitting.vendor_cap],
    changed && ["with the patch", fitting.patched],
    fitting.route === "passes" && ["with LLVM passes", fitting.after],
  ].filter(Boolean);
}

function fittingCard(fitting, before, words) {
  const row = ([title, one]) => [
    title + (one.simd_width ? `, SIMD${one.simd_width}` : ""),
    one.registers,
    bytes(one.spill_bytes),
    bytes(one.stack_bytes),
    bytes(one.shared_bytes),
    one.waves,
    count(one.instructions),
    one.estimated_work && digits(one.estimated_work),
  ];
  const titles = [
    "",
    `>${words.registers}`,
    ">Spills",
    ">Stack",
    `>${words.shared}`,
    `>${words.waves}`,
    ">Instructions",
    ">Estimated work",
  ];
  return card(
    [budgetText(fitting.budget, words), verdict(fitting)],
    table(titles, [["before", before], ...stages(fitting)].map(row)),
    notes(fitting.notes),
  );
}

export function detail(kernel, report) {
  const words = report.words[kernel.target];
  if (kernel.sweep?.length === 0)
    return [heading(kernel), notes([`Fewer registers would give no more ${words.waves}.`])];
  if (kernel.sweep)
    return [heading(kernel), kernel.sweep.map((step) => fittingCard(step, kernel.before, words))];
  const obstacle = kernel.in_the_way;
  return [
    heading(kernel),
    fittingCard(kernel, kernel.before, words),
    moves(kernel.moves),
    obstacle &&
      card(["In the way ", placeLink(obstacle)], holdersTable(obstacle.holders, words.registers)),
  ];
}

export const after = (report) => !report.kernels[0].sweep && patch(report);
