import { html, prose } from "spillway/dom.js";
import { count } from "spillway/format.js";
import {
  card,
  findings,
  gate,
  heading,
  notes,
  placeLink,
  table,
  tag,
  toned,
} from "spillway/parts.js";

const statuses = ["unchanged", "removed", "added", "changed", "improved", "regressed"];
const statusTag = ({ status }) => tag(status, { regressed: "error", improved: "good" }[status]);
const signed = (value) => (value > 0 ? `+${count(value)}` : count(value));

function changeColumn(title, figure, lowIsBad) {
  const value = (kernel) =>
    kernel.old && kernel.new ? figure(kernel.new) - figure(kernel.old) : 0;
  const cell = (kernel) =>
    value(kernel) === 0
      ? toned(count(figure(kernel.new ?? kernel.old)), "dim")
      : `${count(figure(kernel.old))} → ${count(figure(kernel.new))}`;
  return { title, value, cell, lowIsBad, width: "10em" };
}

export const columns = () => [
  {
    title: "Status",
    value: (kernel) => kernel.status,
    rank: (kernel) => statuses.indexOf(kernel.status),
    cell: statusTag,
    width: "7em",
  },
  changeColumn("Waves", (side) => side.occupancy.waves, true),
  changeColumn("Registers", (side) => side.resources.registers),
  changeColumn("Spills (B)", (side) => side.resources.spill_bytes),
  changeColumn("Shared (B)", (side) => side.resources.shared_bytes),
  changeColumn("Instructions", (side) => side.instructions),
];

export const before = (report) => [gate(report.gate), notes(report.notes)];

function figuresCard(figures) {
  const text = (value) => (value === null ? "" : count(value));
  const row = ([name, was, now]) => [
    name,
    text(was),
    text(now),
    was !== null && now !== null && was !== now && html("b", {}, signed(now - was)),
  ];
  return card(
    "Figures",
    table(["", ">Old", ">New", ""], figures.filter(([, was, now]) => was || now).map(row)),
  );
}

function causesCard(causes) {
  const row = (cause) => [
    placeLink(cause),
    toned(prose(cause.text), cause.incidental ? "dim" : ""),
  ];
  return (
    causes.length > 0 &&
    card("What changed", table(["Where", "The weightiest first"], causes.map(row)))
  );
}

export function detail(kernel) {
  const renamed = kernel.old && kernel.old.name !== kernel.name;
  return [
    heading(kernel.new ?? kernel.old, statusTag(kernel)),
    notes([...(renamed ? [`It was \`${kernel.old.name}\`.`] : []), ...kernel.notes]),
    html("div", { class: "pair" }, figuresCard(kernel.figures), causesCard(kernel.causes)),
    findings("New findings", kernel.findings),
  ];
}
