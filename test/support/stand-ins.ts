/** Servers that misbehave as no real one does on request. */

import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { LOOPBACK, listenOnLoopback } from '../harness/servers.ts';

/** Gives its `host:port`. It hangs up and stops when the test ends. */
export async function standInServer(serve: (socket: Socket) => void): Promise<string> {
  const sockets: Socket[] = [];
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on('error', () => socket.destroy()));
    serve(socket);
  });
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `${LOOPBACK}:${await listenOnLoopback(server)}`;
}

/** The same for HTTP. Gives its URL. */
export async function standInHttp(listener: RequestListener): Promise<string> {
  const http = createHttpServer(listener);
  return `http://${await standInServer((socket) => http.emit('connection', socket))}`;
}

/** A broker that counts its callers and hangs up on them, so that every call to it shows. */
export async function startCountingStandIn() {
  let calls = 0;
  const server = createServer((socket) => {
    calls += 1;
    socket.destroy();
  });
  return {
    address: `${LOOPBACK}:${await listenOnLoopback(server)}`,
    calls: () => calls,
    stop: () => void server.close(),
  };
}

/** One that stops when the test ends. */
export async function countingStandIn() {
  const broker = await startCountingStandIn();
  onTestFinished(broker.stop);
  return broker;
}
