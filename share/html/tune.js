import { html, prose } from "spillway/dom.js";
import { duration, percent } from "spillway/format.js";
import {
  bar,
  card,
  heading,
  moves,
  notes,
  patch,
  table,
  tag,
  tiles,
  toned,
} from "spillway/parts.js";

const times = (speedup) => `${speedup.toFixed(2)}×`;
const gained = (kernel) => kernel.moves.length > 0;

export const columns = () => [
  { title: "Share", value: (kernel) => kernel.share, cell: (kernel) => percent(kernel.share) },
  {
    title: "Baseline",
    value: (kernel) => kernel.baseline_us,
    cell: (kernel) => duration(kernel.baseline_us),
  },
  {
    title: "Speed-up",
    value: (kernel) => (gained(kernel) ? kernel.speedup : 0),
    cell: (kernel) => (gained(kernel) ? toned(times(kernel.speedup), "good") : ""),
  },
  {
    title: "Moves",
    value: (kernel) =>
      kernel.skipped ? "left alone" : kernel.moves.map((move) => move.kind).join(", "),
    width: "minmax(9em, 2fr)",
  },
];

function whyNone(kernel) {
  if (kernel.withdrawn) return "withdrawn";
  return notPatched(kernel).length > 0 ? "a gain is not patched" : "no gain beyond the noise";
}

/** Each with its speed-up, its moves, and what keeps it out of the patch. */
function notPatched({ advice, unpatched }) {
  return [
    ...(unpatched ? [[unpatched.speedup, unpatched.moves, unpatched.reason]] : []),
    ...advice.map((one) => [
      one.speedup,
      one.moves.map((move) => move.description),
      one.conditions.join("; "),
    ]),
  ];
}

function figures(kernel) {
  const { measured, reused, failed, wrong } = kernel.candidates;
  const [low, high] = kernel.speedup_interval;
  const exact = kernel.verified === "bitwise";
  return tiles(
    ["baseline", duration(kernel.baseline_us), "a launch"],
    gained(kernel) && ["best", duration(kernel.best_us), "measured afresh"],
    gained(kernel)
      ? [
          "speed-up",
          times(kernel.speedup),
          `95% interval ${low.toFixed(2)} to ${high.toFixed(2)}`,
          "good",
        ]
      : ["speed-up", "none", whyNone(kernel)],
    gained(kernel) &&
      kernel.general_speedup !== kernel.speedup && [
        "for other values",
        times(kernel.general_speedup),
        "than those that the patch pins",
      ],
    kernel.floor?.distance && [
      "floor",
      duration(kernel.floor.us),
      `set by ${kernel.floor.limit}; ${duration(kernel.floor.winnable_us)} could still be won`,
    ],
    gained(kernel) && [
      "verified",
      exact ? "bit for bit" : "within tolerance",
      !exact && `largest error ${kernel.largest_error.toExponential(1)}`,
    ],
    gained(kernel) &&
      kernel.before &&
      kernel.after && ["registers", `${kernel.before.registers} → ${kernel.after.registers}`],
    ["candidates measured", measured, `${reused} before, ${failed} failed, ${wrong} wrong`],
  );
}

function candidatesCard(tried) {
  const best = Math.max(1, ...tried.map((one) => one.speedup ?? 0));
  const row = ({ moves: steps, outcome, speedup, reason }) => [
    speedup === null ? tag(outcome, "error") : times(speedup),
    speedup !== null && bar(speedup / best, speedup > 1 ? "" : "unattributed"),
    [prose(steps.join(", ")), reason && html("div", { class: "dim" }, reason)],
  ];
  return (
    tried.length > 0 &&
    card(
      ["Candidates", html("span", { class: "dim" }, "as timed in the search")],
      html(
        "div",
        { class: "scrolls candidates", tabindex: 0 },
        table([">Speed-up", "", "Moves"], tried.map(row)),
      ),
    )
  );
}

function notPatchedCard(all) {
  const row = ([speedup, steps, reason]) => [
    times(speedup),
    prose(steps.join(", ")),
    prose(reason),
  ];
  return (
    all.length > 0 &&
    card(
      "Faster, but not in the patch",
      table([">Speed-up", "Moves", "Reason or condition"], all.map(row)),
    )
  );
}

function refusedCard(refused) {
  const row = ({ move, reason }) => [move, prose(reason)];
  return (
    refused.length > 0 && card("Moves that did not apply", table(["Move", "Why"], refused.map(row)))
  );
}

export function detail(kernel) {
  if (kernel.skipped) return [heading(kernel), notes([`Left alone: ${kernel.skipped}`])];
  const checked =
    gained(kernel) && kernel.verified_on.length > 0
      ? [`Verified on ${kernel.verified_on.join(", ")}.`]
      : [];
  const withdrawn = kernel.withdrawn
    ? [`With its winner, the rebuilt program is ${kernel.withdrawn}`]
    : [];
  return [
    heading(kernel),
    figures(kernel),
    notes([...checked, ...withdrawn, ...kernel.notes]),
    moves(kernel.moves),
    notPatchedCard(notPatched(kernel)),
    candidatesCard(kernel.tried),
    refusedCard(kernel.refused),
  ];
}

function programCard({ program, program_reason: reason, speedup: replayed }) {
  if (!program)
    return card(
      "The whole program",
      tiles(["kernels", times(replayed), "by replay", "good"]),
      notes([`The patched program has not run: ${reason}`]),
    );
  const speedup = (name, field) =>
    program[field] !== null && [
      name,
      times(program[field]),
      `95% interval ${program[`${field}_interval`].map((end) => end.toFixed(2)).join(" to ")}`,
    ];
  return card(
    `The rebuilt program is ${program.verdict}`,
    tiles(
      speedup("kernels", "kernel_speedup"),
      speedup("kernels and copies", "device_speedup"),
      speedup("wall clock", "wall_speedup"),
    ),
    notes([program.reason, ...program.notes]),
  );
}

export const before = (report) => [
  report.from &&
    notes([`By itself, the patch that was given is ${report.from.verdict}: ${report.from.reason}`]),
  report.patch !== "" && programCard(report),
];

export function after(report) {
  const check = report.user_check;
  if (!check) return patch(report);
  if (check.outcome === "passed")
    return [notes([`\`${check.command}\` passed on a patched copy.`]), patch(report)];
  const where = check.outcome === "failed" ? "on a patched copy" : "even without the patch";
  return card(
    "The patch is withheld",
    notes([`\`${check.command}\` failed ${where}.`]),
    html("pre", {}, check.failure),
  );
}
