// The reference Standard Webhooks library, as the other side of bursar's signatures.
//
//     node webhooks.mjs receive SECRET PORT   a receiver that fails each event's first delivery
//     node webhooks.mjs sign SECRET BODY      the headers for a callback
//
// Both print JSON Lines.
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { buffer } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

const [, , mode, secret, argument] = argv;
const webhook = new Webhook(secret);

/** @param {object} line */
function print(line) {
  stdout.write(`${JSON.stringify(line)}\n`);
}

/**
 * @param {string} body
 * @param {Record<string, string>} headers
 * @returns {unknown} the event, or null if the library refuses it
 */
function verified(body, headers) {
  try {
    return webhook.verify(body, headers);
  } catch (error) {
    if (error instanceof WebhookVerificationError) return null;
    throw error;
  }
}

/** @param {number} port */
function receive(port) {
  /** @type {Set<string>} */
  const seen = new Set();
  createServer(async (request, response) => {
    const body = (await buffer(request)).toString();
    const headers = /** @type {Record<string, string>} */ (request.headers);
    const id = headers["webhook-id"];
    print({
      id,
      timestamp: headers["webhook-timestamp"],
      event: verified(body, headers),
      tampered: verified(body.replace("10.00", "90.00"), headers),
    });
    response.writeHead(seen.has(id) ? 204 : 500).end();
    seen.add(id);
  }).listen(port, "127.0.0.1");
}

/** @param {string} body */
function sign(body) {
  const id = "msg_1";
  const now = new Date();
  const timestamp = Math.floor(now.getTime() / 1000);
  print({ id, timestamp, signature: webhook.sign(id, now, body) });
}

if (mode === "receive") receive(Number(argument));
else sign(argument);
