// The live charts. Each is drawn on a square of 100 units that is stretched to fit.

import { element, shape } from "./dom.js";
import { latency, rounded, sum } from "./format.js";
import { aside, card, columns } from "./parts.js";
import { quantile, steps, WINDOW_MS } from "./samples.js";

/** @typedef {import("./samples.js").Step} Step */

/** @type {{name: string, tone: Tone, verdicts: string[]}[]} from the bottom of a bar */
const OUTCOMES = [
  { name: "Succeeded", tone: "good", verdicts: ["succeeded"] },
  { name: "Under way", tone: "busy", verdicts: ["accepted", "prepared", "not_found"] },
  { name: "Declined", tone: "plain", verdicts: ["declined", "rejected", "unpaid", "reversed"] },
  { name: "Unclear", tone: "warn", verdicts: ["unknown"] },
  { name: "Not executed", tone: "bad", verdicts: ["not_executed"] },
];

/** @type {{name: string, tone: Tone, share: number}[]} */
const QUANTILES = [
  { name: "Median", tone: "busy", share: 0.5 },
  { name: "95th percentile", tone: "warn", share: 0.95 },
];

/** @param {number[]} values */
function roundCeiling(values) {
  const most = Math.max(1, ...values);
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([1, 2, 3, 4, 6, 8].find((times) => times * unit >= most) ?? 10);
}

/**
 * @param {object} chart
 * @param {string} chart.title
 * @param {string} chart.present the latest value, in words
 * @param {string[]} chart.scale from the top
 * @param {{name: string, tone: Tone}[]} chart.legend
 * @param {Child} chart.marks
 */
function frame({ title, present, scale, legend, marks }) {
  const labels = (/** @type {string} */ kind, /** @type {string[]} */ texts) =>
    element(
      "div",
      { class: kind, "aria-hidden": "true" },
      texts.map((text) => element("span", {}, text)),
    );
  const plot = shape(
    "svg",
    {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title}: ${present}`,
    },
    shape("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
    marks,
  );
  const times = labels("times", [`${WINDOW_MS / 60000} min ago`, "now"]);
  const keys = legend.map(({ name, tone }) => element("li", { class: tone }, name));
  return card(
    title,
    aside(present),
    element("div", { class: "chart" }, labels("scale", scale), plot, times),
    element("ul", { class: "legend" }, keys),
  );
}

/** @param {Step[]} history */
function throughputChart(history) {
  const totals = history.map((step) => sum(Object.values(step.rates)));
  const top = roundCeiling(totals);
  const height = (/** @type {Step} */ step, /** @type {typeof OUTCOMES} */ outcomes) =>
    (100 * sum(outcomes.flatMap(({ verdicts }) => verdicts.map((said) => step.rates[said] ?? 0)))) /
    top;
  const marks = OUTCOMES.map((outcome, level) => {
    const bars = history.map((step) => {
      const width = (step.to - step.from) * 100 - 0.4;
      const base = 100 - height(step, OUTCOMES.slice(0, level));
      return `M${step.from * 100} ${base}h${width}v${-height(step, [outcome])}h${-width}z`;
    });
    return shape("path", { class: `bars ${outcome.tone}`, d: bars.join("") });
  });
  const latest = totals.at(-1);
  return frame({
    title: "Throughput",
    present: latest === undefined ? "measuring…" : `${rounded(latest)} calls a second`,
    scale: [top, top / 2, 0].map((rate) => `${rounded(rate)}/s`),
    legend: OUTCOMES,
    marks,
  });
}

/** @param {Step[]} history */
function latencyChart(history) {
  const series = QUANTILES.map(({ share }) => history.map((step) => quantile(step.latency, share)));
  const top = roundCeiling(series.flat().map((ms) => ms ?? 0));
  const marks = series.map((values, which) => {
    // A step with no calls leaves a gap, and "h0" shows a point that has no neighbour.
    const points = values.map((ms, index) => {
      const pen = (values[index - 1] ?? null) === null ? "M" : "L";
      return ms === null ? "" : `${pen}${history[index].to * 100} ${100 - (100 * ms) / top}h0`;
    });
    return shape("path", { class: `line ${QUANTILES[which].tone}`, d: points.join("") });
  });
  const median = series[0].at(-1);
  const quiet = median === undefined ? "measuring…" : "no calls just now";
  return frame({
    title: "Gateway latency",
    present: typeof median === "number" ? `median ${latency(median)}` : quiet,
    scale: [top, top / 2, 0].map(latency),
    legend: QUANTILES,
    marks,
  });
}

/** @param {string} [gateway] all of them if it is left out */
export function charts(gateway) {
  const history = steps(gateway);
  return columns(throughputChart(history), latencyChart(history));
}
