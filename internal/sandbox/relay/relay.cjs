// The sandbox's end of a gateway. gateway.go describes the frames.
"use strict";
const { Buffer } = require("buffer");
const net = require("net");

/** @type {Map<number, net.Socket>} */
const clients = new Map();
let count = 0;
let input = Buffer.alloc(0);

/**
 * @param {number} id
 * @param {Buffer} data
 */
function frame(id, data = Buffer.alloc(0)) {
  const header = Buffer.alloc(8);
  header.writeUInt32BE(id, 0);
  header.writeUInt32BE(data.length, 4);
  process.stdout.write(Buffer.concat([header, data]));
}

/** @param {string} port */
function listen(port) {
  const server = net.createServer((client) => {
    const id = ++count;
    clients.set(id, client);
    frame(id, Buffer.from(port));
    client.on("data", (data) => frame(id, Buffer.from(data)));
    client.on("error", () => client.destroy());
    client.on("close", () => clients.delete(id) && frame(id));
  });
  return new Promise((done) => server.on("error", done).listen(Number(port), "127.0.0.1", () => done(null)));
}

Promise.all(process.argv.slice(1).map(listen)).then(() => frame(0));
process.stdin.on("end", () => process.exit());
process.stdin.on("data", (data) => {
  input = Buffer.concat([input, Buffer.from(data)]);
  while (input.length >= 8 && input.length >= 8 + input.readUInt32BE(4)) {
    const client = clients.get(input.readUInt32BE(0));
    const end = 8 + input.readUInt32BE(4);
    if (client && end === 8) client.end();
    else if (client) client.write(input.subarray(8, end));
    input = input.subarray(end);
  }
});
