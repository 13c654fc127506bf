// stripe-stateful-mock, a gateway that others wrote, and a proxy to it that drops answers.
//
//     node charges.mjs GATEWAY_PORT PROXY_PORT
//
// Both listen on loopback. The proxy passes on every request, and drops the first two answers to
// each POST's key. It prints a JSON line for each that it drops.
import { createServer, request as forward } from "node:http";
import { createRequire } from "node:module";
import { argv, stdout } from "node:process";

const { createExpressApp } = createRequire(import.meta.url)("stripe-stateful-mock");
const [gatewayPort, proxyPort] = argv.slice(2).map(Number);
const host = "127.0.0.1";

/** @type {Map<string, number>} */
const sends = new Map();

const proxy = createServer((request, response) => {
  const { method, url: path, headers } = request;
  const key = String(headers["idempotency-key"]);
  const earlier = sends.get(key) ?? 0;
  sends.set(key, earlier + 1);
  const onward = forward({ host, port: gatewayPort, method, path, headers }, (answer) => {
    if (method === "POST" && earlier < 2) {
      stdout.write(`${JSON.stringify({ key, status: answer.statusCode })}\n`);
      answer.resume();
      response.destroy();
    } else {
      answer.pipe(response.writeHead(Number(answer.statusCode), answer.headers));
    }
  });
  request.pipe(onward);
});

createExpressApp().listen(gatewayPort, host, () => proxy.listen(proxyPort, host));
