// The whole run: where the time went, when the device was busy, and the calls with their repeats folded.
import { html, prose, svg } from "spillway/dom.js";
import { count, countOf, digits, duration, lineKey, percent, placeText } from "spillway/format.js";
import { card, notes, tag, tiles } from "spillway/parts.js";

const where = (place) => placeText(place) || place.function || "a library";
const siteKey = (place) =>
  [place, ...place.called_from].map((one) => lineKey(one) || one.function).join();
const time = (microseconds) => (microseconds > 0 ? duration(microseconds) : "");

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes) / 10));
  return bytes > 0 ? `${digits(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}` : "";
}

function split(report) {
  const share = (us) => `${(100 * (us / report.wall_us)).toFixed(1)}% of the run`;
  const span = report.last_work_us - report.first_work_us;
  return tiles(
    ["the run", duration(report.wall_us), `on ${report.device}`],
    ["kernels", duration(report.kernel_us), share(report.kernel_us), "kernel-time"],
    ["copies", duration(report.copy_us), share(report.copy_us), "copy-time"],
    [
      "idle device",
      duration(report.idle_us),
      `${duration(report.first_work_us)} before its first work`,
    ],
    report.findings.length > 0 && [
      "could be saved",
      duration(report.saving_us),
      `${percent(Math.min(1, report.saving_us / span))} of the time from first work to last`,
      "good",
    ],
  );
}

/** How busy the device was in each slice of time. */
function activity({ slices, first_work_us, last_work_us }) {
  const area = (tone, busy) => {
    const tops = slices.map(
      (slice, i) => `V${1 - busy(slice) / (slice[0] + slice[1] + slice[2] || 1)}H${i + 1}`,
    );
    return svg("path", { class: tone, d: `M0 1${tops.join("")}V1Z` });
  };
  return card(
    ["How busy the device was", html("span", { class: "dim" }, "from its first work to its last")],
    svg(
      "svg",
      {
        class: "activity",
        viewBox: `0 0 ${slices.length} 1`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": "The device's load over time",
      },
      area("copy-time", ([kernels, copies]) => kernels + copies),
      area("kernel-time", ([kernels]) => kernels),
    ),
    html(
      "div",
      { class: "axis dim" },
      [0, 1, 2, 3, 4].map((i) =>
        html("span", {}, duration((i / 4) * (last_work_us - first_work_us))),
      ),
    ),
  );
}

class FoldedRun {
  constructor(report) {
    this.first = report.first_work_us;
    this.length = report.last_work_us - this.first || 1;
    this.findings = Map.groupBy(report.findings, siteKey);
    this.rows = new Map();
    const titles = [
      "Call",
      "Where",
      "Times",
      "In the call",
      "On the device",
      "Bytes",
      "When, and what the device did",
    ];
    this.element = card(
      ["The run", html("span", { class: "dim" }, "repeats are folded; times are sums")],
      html(
        "div",
        { class: "wide" },
        html(
          "div",
          { class: "step titles dim" },
          titles.map((title) => html("span", {}, title)),
        ),
        report.steps.map((step) => this.step(step, 0)),
      ),
    );
  }

  /** A bar from the step's first call to its last work, filled as far as the device was busy. */
  bar({ begin_us, end_us, kernel_us, copy_us }) {
    const at = (us) => 100 * Math.min(1, Math.max(0, (us - this.first) / this.length));
    const part = (tone, us) =>
      html("span", { class: tone, style: `width: ${(100 * us) / (end_us - begin_us)}%` });
    const style = `margin-left: min(${at(begin_us)}%, 100% - 2px); width: ${at(end_us) - at(begin_us)}%`;
    return html(
      "span",
      { class: "lane" },
      html("span", { style }, part("kernel-time", kernel_us), part("copy-time", copy_us)),
    );
  }

  cells(step, depth, name, place) {
    return [
      html("span", { class: "what", style: `padding-left: ${1.2 * depth}em` }, name),
      html("span", { class: "mono dim" }, place),
      [
        count(step.count),
        time(step.host_us),
        time(step.kernel_us + step.copy_us),
        size(step.bytes),
      ].map((text) => html("span", {}, text)),
      this.bar(step),
    ];
  }

  step(step, depth) {
    if (step.left_out)
      return notes([`And ${countOf(step.left_out, "more step")}, which \`--trace\` has.`]);
    if (step.body)
      return html(
        "details",
        { open: "" },
        html("summary", { class: "step" }, this.cells(step, depth, html("b", {}, "loop"), "")),
        step.body.map((inner) => this.step(inner, depth + 1)),
      );
    const name = [
      step.kernel ? html("span", { class: "mono", title: step.kernel }, step.kernel) : step.kind,
      " ",
      (this.findings.get(siteKey(step)) ?? []).map((one) => tag(one.check, "warning")),
    ];
    const place = [step, ...step.called_from.slice(0, 1)].map(where).join(" < ");
    const row = html("div", { class: "step", tabindex: -1 }, this.cells(step, depth, name, place));
    if (!this.rows.has(siteKey(step)) || depth > 0) this.rows.set(siteKey(step), row);
    return row;
  }

  show(place) {
    const row = this.rows.get(siteKey(place));
    for (let loop = row?.closest("details"); loop; loop = loop.parentElement.closest("details"))
      loop.open = true;
    row?.focus();
  }
}

function finding(one, run) {
  return html(
    "li",
    { class: "finding" },
    html(
      "div",
      {},
      tag(one.check, "warning"),
      " ",
      html("button", { type: "button", class: "place", onclick: () => run.show(one) }, where(one)),
      " ",
      prose(`${one.message}.`),
      html("b", { class: "good" }, ` Saves about ${duration(one.saving_us)}.`),
    ),
    one.source && html("pre", { class: "dim mono" }, one.source),
    html("div", { class: "dim" }, prose(`help: ${one.help}`)),
  );
}

export function whole(report) {
  const run = new FoldedRun(report);
  return [
    split(report),
    notes(report.notes),
    report.findings.length > 0 &&
      card(
        "Findings",
        html(
          "ul",
          {},
          report.findings.map((one) => finding(one, run)),
        ),
      ),
    activity(report),
    run.element,
  ];
}
