// One job's page.

import { jobButtons } from "./actions.js";
import { get, jobPath, showJob } from "./api.js";
import { element } from "./dom.js";
import { capitalised, count, decimalsOf, inMajorUnits, money } from "./format.js";
import { address, aside, card, damage, facts, heading, jobLink, link, literal } from "./parts.js";
import { notice, stack, stateBadge, STATES, table, timeOf } from "./parts.js";
import { timeline } from "./timeline.js";

/** Each takes a request, so the others are only named. */
const DETAILED_REFUNDS = 10;

/** @param {Job} job */
function refunded({ refunded_minor, amount, currency }) {
  if (!refunded_minor || amount === null) return null;
  return money({ amount: inMajorUnits(BigInt(refunded_minor), decimalsOf(amount)), currency });
}

/** @param {Job} job */
const detailCard = (job) =>
  card(
    "Details",
    null,
    facts([
      ["Amount", money(job)],
      ["Refunded", refunded(job)],
      ["Of the charge", job.charge && jobLink(job.charge)],
      ["Gateway", link(address("gateway", { name: job.gateway }), job.gateway)],
      ["Gateway id", literal(job.gateway_id)],
      ["Key", literal(job.key)],
      ["Attempt", count(job.attempt)],
      ["Code", literal(job.code)],
      // Never a link: the gateway chose it, and whoever opens it pays.
      ["Payment link", literal(job.code_url)],
      ["Batch", job.batch && link(address("jobs", { batch: job.batch }), literal(job.batch))],
      ["Order key", literal(job.order_key)],
      ["Priority", job.priority !== 0 && String(job.priority)],
      ["Runs at", timeOf(job.run_at)],
      ["Expires", timeOf(job.expires_at)],
      ["Created", timeOf(job.created_at)],
      ["Updated", timeOf(job.updated_at)],
      ["Notified", timeOf(job.notified_at)],
    ]),
  );

/** @param {string[]} ids */
async function refundCard(ids) {
  const known = await Promise.all(
    ids.slice(0, DETAILED_REFUNDS).map((id) => showJob(id).catch(() => null)),
  );
  const rows = ids.map((id, index) => ({ id, job: known[index] }));
  return card(
    "Refunds",
    aside(count(ids.length)),
    table(rows, [
      ["Job", ({ id }) => jobLink(id), "wide"],
      ["State", ({ job }) => job && stateBadge(job.state)],
      ["Amount", ({ job }) => job && money(job), "number"],
    ]),
  );
}

/** @param {EventList} page */
const eventCard = (page) =>
  page.events.length + page.damaged.length > 0 &&
  card(
    "Events",
    aside(page.next ? `the newest ${count(page.events.length)}` : "newest first"),
    damage(page),
    table(page.events, [
      ["Event", (event) => [literal(event.type), aside(timeOf(event.timestamp))]],
      ["Seq", (event) => element("span", { title: event.id }, String(event.seq)), "number"],
    ]),
  );

/** @param {Job} job */
const dataCard = ({ data }) =>
  Object.keys(data ?? {}).length > 0 &&
  card("Data", null, element("pre", {}, JSON.stringify(data, null, 2)));

/** @type {(visit: Visit) => Promise<Page>} */
export async function jobPage({ query, status }) {
  const id = query.id ?? "";
  /** @type {Promise<EventList>} */
  const eventsComing = get(`${jobPath(id)}/events`);
  const [job, events] = await Promise.all([showJob(id), eventsComing]);
  const refunds = job.refunds.length > 0 && (await refundCard(job.refunds));
  const summary = [capitalised(job.kind), job.amount !== null && ` of ${money(job)}`];
  return {
    title: job.id,
    live: true,
    content: [
      heading(literal(job.id), [stateBadge(job.state), " ", summary], jobButtons(job, status)),
      job.waiting_for !== null && notice(STATES[job.state], `Waiting for ${job.waiting_for}.`),
      element(
        "div",
        { class: "job" },
        timeline(job),
        stack(detailCard(job), refunds, eventCard(events), dataCard(job)),
      ),
    ],
  };
}
