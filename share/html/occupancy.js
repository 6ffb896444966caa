// Occupancy against each of the three things that a programmer can change.
import { StepChart } from "spillway/chart.js";
import { html, svg } from "spillway/dom.js";
import { bytes } from "spillway/format.js";
import { card } from "spillway/parts.js";

export function occupancyCard(kernel, words) {
  const { occupancy, resources, curves } = kernel;
  const chart = (title, steps, now, xText = String) =>
    steps.length > 0 &&
    new StepChart({
      title,
      steps,
      xText,
      height: 116,
      top: occupancy.max_waves,
      caption: `${xText(now)} now`,
      describe: (i) => `up to ${xText(steps[i][0])}: ${steps[i][1]} ${words.waves}`,
      annotate: (x, y) =>
        svg("circle", {
          class: "now",
          r: 4.5,
          cx: x(Math.min(now, steps.at(-1)[0])),
          cy: y(occupancy.waves),
        }),
    }).element;
  return card(
    [
      "Occupancy",
      html("span", { class: "dim" }, `${words.waves} ${words.where}, if one thing changed`),
    ],
    html(
      "div",
      { class: "charts" },
      chart(words.registers, curves.registers, resources.registers),
      chart(
        words.shared,
        curves.shared_bytes,
        resources.shared_bytes + occupancy.dynamic_shared_bytes,
        bytes,
      ),
      chart(
        "threads a block",
        curves.block_threads,
        occupancy.block.reduce((a, b) => a * b),
      ),
    ),
  );
}
