// A job's history: each request and answer as it was, and each thing that a person did.

import { element } from "./dom.js";
import { capitalised, latency, words } from "./format.js";
import { aside, card, literal, notice, row, stateBadge, STATES, timeOf } from "./parts.js";

/** Of a longer history, only the last entries start out open. */
const OPEN_ENTRIES = 6;

/** @type {Record<string, string>} */
const TITLES = {
  submitted: "Received",
  lease_lost: "Its worker ended during the call",
  decision: "Decided by bursar",
  cancel: "Cancelled",
  compensate: "Compensation asked for",
  retry: "Retried",
  resolve: "Resolved",
  claimed: "Claimed as a row in PostgreSQL",
  presumed_sent: "Presumed sent, in a time that the ledger has no record of",
  statement: "Found on a statement",
  adopt: "Adopted",
  refund: "Refund asked for",
};

/** @param {HistoryEntry} entry */
function titleOf({ type, call, verdict, actor }) {
  if (verdict !== undefined) return `${capitalised(call ?? type)}: ${words(verdict)}`;
  return [TITLES[type] ?? capitalised(words(type)), actor && [" by ", element("bdi", {}, actor)]];
}

/** @type {(title: Child, body: string | null | undefined) => HTMLElement} */
const message = (title, body) =>
  element("div", { class: "message" }, aside(title), body && element("pre", {}, body));

/**
 * @param {HistoryEntry} entry
 * @param {boolean} open
 */
function exchange({ request, request_body, http_status, answer_body, took_ms, key }, open) {
  const took = took_ms !== undefined && ` after ${latency(took_ms)}`;
  const answer = http_status ? `HTTP ${http_status}` : "No answer";
  return element(
    "details",
    { open },
    element("summary", {}, request ? [literal(request), " → ", answer, took] : "What it said"),
    request && message(["Request, under the key ", literal(key ?? null)], request_body),
    answer_body && message("Answer", answer_body),
  );
}

/**
 * @param {HistoryEntry} entry
 * @param {number} index
 * @param {HistoryEntry[]} all
 */
function item(entry, index, all) {
  const remarks = [
    entry.attempt > 1 && `attempt ${entry.attempt}`,
    entry.code,
    entry.stale && "came after its lease had ended",
  ].filter(Boolean);
  return element(
    "li",
    { class: STATES[entry.state] },
    row(
      element("strong", {}, titleOf(entry)),
      entry.state !== all[index - 1]?.state && stateBadge(entry.state),
    ),
    aside(
      timeOf(entry.at),
      remarks.map((remark) => [" · ", element("bdi", {}, remark)]),
    ),
    entry.reason && element("blockquote", {}, entry.reason),
    (entry.request || entry.answer_body) && exchange(entry, index >= all.length - OPEN_ENTRIES),
  );
}

/** @param {WholeJob} job */
export const timeline = (job) =>
  card(
    "Timeline",
    aside("oldest first"),
    job.pruned && notice("plain", "Retention has pruned its history and its data."),
    job.history_truncated && notice("warn", "Older entries are left out."),
    element("ol", { class: "timeline" }, job.history.map(item)),
  );
