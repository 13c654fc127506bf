// The service keeps only counters. Rates and latencies come from the statuses that this tab has read.

import { sum } from "./format.js";

export const WINDOW_MS = 120000;
const SHORTEST_STEP_MS = 1000;

/**
 * What happened between two statuses. `from` and `to` are places in the window, from 0 to 1.
 * @typedef {{from: number, to: number, rates: Record<string, number>, latency: Histogram}} Step
 */

/** @type {Status[]} */
let samples = [];

/** @param {Status} status */
const timeOf = (status) => Date.parse(status.now);

/** @param {Status} status */
export function addSample(status) {
  // Counters start again with the service.
  samples = samples.filter(
    (sample) =>
      sample.supervisor.started_at === status.supervisor.started_at &&
      timeOf(sample) <= timeOf(status) &&
      timeOf(sample) >= timeOf(status) - WINDOW_MS,
  );
  const last = samples.at(-1);
  if (!last || timeOf(status) - timeOf(last) >= SHORTEST_STEP_MS) samples.push(status);
}

/**
 * @param {Status} before
 * @param {Status} after
 * @param {string} [name] of one gateway; all of them if it is left out
 */
function change(before, after, name) {
  const pairs = after.gateways.flatMap((gateway) => {
    const earlier = before.gateways.find((other) => other.name === gateway.name);
    return earlier && (name ?? gateway.name) === gateway.name ? [[earlier, gateway]] : [];
  });
  const rise = (/** @type {(gateway: Gateway) => number} */ read) =>
    sum(pairs.map(([earlier, later]) => Math.max(0, read(later) - read(earlier))));
  const seconds = (timeOf(after) - timeOf(before)) / 1000;
  const { calls = {}, latency = { bounds_ms: [], counts: [] } } = after.gateways[0] ?? {};
  return {
    rates: Object.fromEntries(
      Object.keys(calls).map((verdict) => [verdict, rise((each) => each.calls[verdict]) / seconds]),
    ),
    latency: {
      bounds_ms: latency.bounds_ms,
      counts: latency.counts.map((_, bucket) => rise((each) => each.latency.counts[bucket])),
    },
  };
}

/**
 * @param {string} [gateway]
 * @returns {Step[]} oldest first
 */
export function steps(gateway) {
  const place = (/** @type {Status} */ sample) =>
    1 - (timeOf(samples[samples.length - 1]) - timeOf(sample)) / WINDOW_MS;
  return samples.slice(1).map((after, index) => ({
    from: place(samples[index]),
    to: place(after),
    ...change(samples[index], after, gateway),
  }));
}

/**
 * An estimate, as if the times in a bucket were evenly spread.
 * @param {Histogram} histogram
 * @param {number} share from 0 to 1
 * @returns {number | null} milliseconds; null if nothing was counted
 */
export function quantile({ bounds_ms, counts }, share) {
  let rank = sum(counts) * share;
  for (const [bucket, inside] of counts.entries()) {
    const least = bounds_ms[bucket - 1] ?? 0;
    const most = bounds_ms[bucket] ?? least;
    if (inside > 0 && rank <= inside) return least + ((most - least) * rank) / inside;
    rank -= inside;
  }
  return null;
}
