// Loaded into every Node program of set-up. Node's own https and fetch know no proxy, and the sandbox resolves no
// name. So their connections are sent to the proxy's port, which reads the host from the request.
"use strict";
const net = require("net");

const proxyPort = Number(/\d+$/.exec(process.env.HYDRA_PROXY || ""));
const connect = net.Socket.prototype.connect;

/**
 * @this {net.Socket}
 * @param {...any} args
 */
net.Socket.prototype.connect = function (...args) {
  // net.connect passes its arguments on as one array.
  const list = Array.isArray(args[0]) ? args[0] : args;
  const { host, port } = Object(list[0]);
  if (proxyPort && [80, 443].includes(Number(port)) && host && host !== "localhost" && !net.isIP(host)) {
    list[0] = { ...list[0], host: "127.0.0.1", port: proxyPort };
  }
  return Reflect.apply(connect, this, args);
};
