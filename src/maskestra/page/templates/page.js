"use strict";
const [label, least, disagrees, count] = ["label", "least", "disagrees", "count"].map((id) =>
  document.getElementById(id),
);
const nameOf = (chip) => `${chip.dataset.field}: ${chip.dataset.label}`;
const rows = Array.from(document.querySelectorAll("li"), (element) => ({
  element,
  labels: new Set(Array.from(element.querySelectorAll("[data-label]"), nameOf)),
  confidence: Number(element.dataset.confidence),
}));

const totals = new Map();
for (const row of rows) for (const name of row.labels) totals.set(name, (totals.get(name) ?? 0) + 1);
for (const name of [...totals.keys()].sort()) label.add(new Option(`${name} (${totals.get(name)})`, name));
least.disabled = rows.every((row) => Number.isNaN(row.confidence));
disagrees.disabled = !document.querySelector(".disagrees");

function filter() {
  let shown = rows.filter(
    (row) =>
      (!label.value || row.labels.has(label.value)) &&
      (!disagrees.checked || row.element.classList.contains("disagrees")),
  );
  if (least.value) {
    shown = shown.filter((row) => !Number.isNaN(row.confidence));
    shown = shown.sort((a, b) => a.confidence - b.confidence).slice(0, Number(least.value));
  }
  const kept = new Set(shown);
  const sections = new Set(shown.map((row) => row.element.closest("section")));
  const filtered = shown.length < rows.length;
  for (const row of rows) row.element.hidden = !kept.has(row);
  for (const section of document.querySelectorAll("section")) {
    section.hidden = filtered && !sections.has(section);
  }
  document.body.classList.toggle("filtered", filtered);
  count.value = `${shown.length.toLocaleString()} of ${rows.length.toLocaleString()} utterances`;
}
for (const control of [label, least, disagrees]) control.addEventListener("change", filter);
filter();

// Arcs depend on how the text wraps, so they are drawn whenever a dialogue is laid out.
const drawing = new ResizeObserver((entries) => {
  for (const { target: turns, contentRect } of entries) {
    if (!contentRect.height) continue;
    const heights = Array.from(turns.querySelectorAll("li"), (row) => row.offsetTop + 17);
    for (const arc of turns.querySelectorAll(".arc")) {
      const { source, target } = arc.dataset;
      const [from, to] = [heights[source] + 3, heights[target] - 3];
      const x = 70 - Math.min(8 + 12 * Math.abs(target - source), 90);
      arc.setAttribute("d", `M70 ${to} C${x} ${to} ${x} ${from} 70 ${from} m-5 -3 l5 3 l-5 3`);
    }
  }
});
for (const turns of document.querySelectorAll(".linked")) drawing.observe(turns);
