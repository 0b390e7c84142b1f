// Preloaded into server-everything, which would listen on every interface and on a fixed port.
// Makes it take a free loopback port, and print that.

import { type AddressInfo, Server as Listener } from "node:net";
import { Server } from "node:http";

Server.prototype.listen = function (this: Server) {
  Listener.prototype.listen.call(this, { host: "127.0.0.1", port: 0 }, () => {
    console.log(String((this.address() as AddressInfo).port));
  });
  return this;
};
