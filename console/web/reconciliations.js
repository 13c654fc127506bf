// What `bursar reconcile` found: all the runs, and one run's differences.

import { get } from "./api.js";
import { element } from "./dom.js";
import { capitalised, count, counted, money, sentence, words } from "./format.js";
import { address, aside, badge, card, columns, damage, empty, facts, heading } from "./parts.js";
import { jobLink, link, literal, pager, refreshButton, table, timeAgo, timeOf } from "./parts.js";

const PAGE_ROWS = "25";

/**
 * @param {Query[string]} [after]
 * @returns {Promise<RunList>}
 */
export const newestRuns = (after) =>
  get("reconciliations", { order: "newest", after, limit: PAGE_ROWS });

/** @param {Run} run */
export const runAddress = (run) => address("reconciliation", { number: String(run.number) });

/** @param {Run} run */
function result({ difference_count, applied }) {
  if (difference_count === 0) return badge("agrees", "good");
  return badge(
    counted(difference_count, "difference"),
    difference_count > applied ? "bad" : "warn",
  );
}

/** @type {(visit: Visit) => Promise<Page>} */
export async function reconciliationsPage({ query, status }) {
  const page = await newestRuns(query.after);
  const runs = table(page.reconciliations, [
    ["Statement", (run) => link(runAddress(run), literal(run.source ?? `#${run.number}`)), "wide"],
    ["Result", result],
    ["Gateway", (run) => run.gateway],
    ["Rows", (run) => count(run.rows), "number minor"],
    ["Matched", (run) => count(run.matched), "number minor"],
    ["Run", (run) => aside(timeAgo(run.at, status)), "number minor"],
  ]);
  const none = empty("No statement has been reconciled", "Run ", literal("bursar reconcile FILE"));
  return {
    title: "Reconciliation",
    content: [
      heading("Reconciliation", "The gateways' statements against the ledger.", refreshButton()),
      damage(page),
      card(
        null,
        null,
        page.reconciliations.length > 0 ? runs : none,
        pager("reconciliations", query, page.next),
      ),
    ],
  };
}

/** @param {WholeRun} run */
function differenceCard({ differences, difference_count }) {
  const all = differences.length === difference_count;
  const named = (/** @type {Difference} */ each) =>
    each.id !== null && each.ledger_state !== null ? jobLink(each.id) : literal(each.key);
  const kind = (/** @type {Difference} */ each) => [
    element("strong", {}, capitalised(words(each.difference))),
    aside(sentence(each.note)),
  ];
  return card(
    "Differences",
    aside(!all && `the first ${count(differences.length)} of `, count(difference_count)),
    table(differences, [
      ["Job or key", named, "wide"],
      ["Difference", kind],
      ["Gateway id", (each) => literal(each.gateway_id), "minor"],
      ["Line", (each) => each.line !== null && String(each.line), "number minor"],
      ["Amount", money, "number"],
    ]),
  );
}

/** @param {Run} run */
const summaryCard = (run) =>
  card(
    "Statement",
    null,
    facts([
      ["Gateway", run.gateway],
      ["From", timeOf(run.from) || "the beginning"],
      ["To", timeOf(run.to) || "the time of the run"],
      ["Rows", `${count(run.rows)}, of which ${count(run.matched)} matched`],
      ["Applied", run.applied > 0 && counted(run.applied, "difference")],
      ["Waiting", run.waiting > 0 && `${counted(run.waiting, "job")}, for the next statement`],
      ["Run", [timeOf(run.at), run.actor && [" by ", run.actor]]],
    ]),
  );

/** @param {Run} run */
const totalCard = ({ totals }) =>
  card(
    "Totals",
    null,
    table(totals, [
      ["Result", (total) => capitalised(words(total.result))],
      ["Type", (total) => literal(total.type), "minor"],
      ["Rows", (total) => count(total.count), "number"],
      ["Amount", money, "number"],
    ]),
  );

/** @type {(visit: Visit) => Promise<Page>} */
export async function reconciliationPage({ query }) {
  /** @type {WholeRun} */
  const run = await get(`reconciliations/${Number(query.number)}`);
  const title = `Reconciliation ${run.number}`;
  return {
    title,
    content: [
      heading(title, [result(run), " ", literal(run.source)]),
      columns(summaryCard(run), totalCard(run)),
      run.difference_count > 0 && differenceCard(run),
    ],
  };
}
