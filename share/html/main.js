// Lays the page out. Each command has a module with its `columns`, the `detail` of one kernel, and what
// goes `before` and `after` those; or else with the `whole` of its page. src/report/html.cpp writes the data.
import * as diff from "spillway/diff.js";
import { html } from "spillway/dom.js";
import * as explain from "spillway/explain.js";
import * as fit from "spillway/fit.js";
import { KernelList } from "spillway/kernel_list.js";
import { tag } from "spillway/parts.js";
import * as profile from "spillway/profile.js";
import * as timeline from "spillway/timeline.js";
import * as tune from "spillway/tune.js";

const report = JSON.parse(document.getElementById("report").textContent);
const view = { diff, explain, fit, profile, timeline, tune }[report.command];
const detail = html("article");

/** A library opens at once because each kernel's details stay compressed until it is chosen. */
async function unpacked(kernel) {
  if (!kernel.packed) return kernel;
  const data = Uint8Array.from(atob(kernel.packed), (character) => character.charCodeAt(0));
  return new Response(
    new Blob([data]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

async function show(kernel) {
  const whole = await unpacked(kernel);
  if (kernel !== kernels.chosen) return;
  detail.replaceChildren(html("div", { class: "stack" }, view.detail(whole, report)));
  if (report.kernels.length > 1)
    history.replaceState(null, "", `#${report.kernels.indexOf(kernel) + 1}`);
}

function searchBox() {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    kernels.list.element.focus();
    kernels.list.choose(0);
  };
  const oninput = (event) => kernels.filter(event.target.value);
  return html("input", {
    type: "search",
    placeholder: "Search kernels and findings",
    "aria-label": "Search kernels",
    onkeydown,
    oninput,
  });
}

function toggleTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = {
    "/": () => document.querySelector("input")?.select(),
    f: () => document.querySelector(".code input")?.select(),
    j: () => kernels?.step(1),
    k: () => kernels?.step(-1),
    d: toggleTheme,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function banner(several) {
  const { gate } = report;
  return html(
    "header",
    {},
    html("h1", {}, "Spillway ", html("span", { class: "dim" }, report.command)),
    html("span", { class: "subject mono", title: report.subject }, report.subject),
    gate && (gate.passed ? tag("passed", "good") : tag("failed", "error")),
    html(
      "span",
      { class: "aside" },
      several && [kernels.status, searchBox()],
      html("button", { type: "button", class: "theme", onclick: toggleTheme }, "Light / dark"),
    ),
  );
}

function keys(several) {
  const all = [
    ...(several
      ? [
          ["/", "search"],
          ["j k", "next and previous kernel"],
        ]
      : []),
    ...(view === explain
      ? [
          ["f", "find in code"],
          ["↑ ↓", "move in a list"],
        ]
      : []),
    ["d", "light or dark"],
  ];
  return html(
    "footer",
    { class: "dim" },
    all.map(([key, meaning]) => html("span", {}, html("kbd", {}, key), ` ${meaning}`)),
  );
}

const kernels = view.columns && new KernelList(report.kernels, view.columns(report), show);
const several = Boolean(kernels) && report.kernels.length > 1;
document.title = `${report.subject} · Spillway ${report.command}`;
document.body.append(
  banner(several),
  html(
    "main",
    { class: "stack" },
    view.whole?.(report),
    view.before?.(report),
    several && kernels.element,
    detail,
    view.after?.(report),
  ),
  keys(several),
);
document.addEventListener("keydown", press);
kernels?.list.choose((Number.parseInt(location.hash.slice(1), 10) || 1) - 1);
