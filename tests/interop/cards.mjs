// Other people's code as the other side of the stripe and adyen gateway types.
//
//     node cards.mjs emulate PORT                    a Stripe emulator on loopback
//     node cards.mjs sign-stripe SECRET BODY         the Stripe-Signature of an event
//     node cards.mjs sign-adyen KEY ITEM             a webhook with that item, signed
//     node cards.mjs receive-stripe SECRET PORT      a receiver that says what the library accepts
//     node cards.mjs receive-adyen KEY PORT
//
// All print JSON Lines. None makes a client, so none can call a gateway.
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { text } from "node:stream/consumers";
import adyen from "@adyen/api-library";
import { createEmulator } from "emulate";
import Stripe from "stripe";

const [, , mode, first, second] = argv;
const validator = new adyen.hmacValidator();

/** @param {object} line */
function print(line) {
  stdout.write(`${JSON.stringify(line)}\n`);
}

/** @param {(body: string, signature: string) => object} judge */
function receive(judge) {
  createServer(async (request, response) => {
    print(judge(await text(request), String(request.headers["stripe-signature"])));
    response.end("[accepted]");
  }).listen(Number(second), "127.0.0.1");
}

if (mode === "emulate") {
  const { url } = await createEmulator({
    service: "stripe",
    port: Number(first),
    hostname: "127.0.0.1",
  });
  print({ url });
} else if (mode === "sign-stripe") {
  print({ signature: Stripe.webhooks.generateTestHeaderString({ payload: second, secret: first }) });
} else if (mode === "sign-adyen") {
  const item = JSON.parse(second);
  item.additionalData = { hmacSignature: validator.calculateHmac(item, first) };
  print({ live: "false", notificationItems: [{ NotificationRequestItem: item }] });
} else if (mode === "receive-stripe") {
  receive((body, signature) => ({
    type: Stripe.webhooks.constructEvent(body, signature, first).type,
  }));
} else {
  receive((body) => {
    const item = JSON.parse(body).notificationItems[0].NotificationRequestItem;
    return { type: validator.validateHMAC(item, first) ? item.eventCode : null };
  });
}
