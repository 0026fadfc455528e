/** What integrations send to: a web server and a mail server on loopback, which keep what they get. */

import { createServer, type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';
import { LOOPBACK, listenOnLoopback } from './servers.ts';

export interface Receiver {
  url: string;
  /** The calls that it answered with 200. */
  calls: { path: string; headers: IncomingHttpHeaders; body: string }[];
  answer: { status: number; headers?: Record<string, string> };
  stop(): Promise<void>;
  /** On the same port. */
  restart(): Promise<void>;
}

export async function startReceiver(): Promise<Receiver> {
  const server = createServer(async (request, response) => {
    const call = { path: request.url ?? '', headers: request.headers, body: await text(request) };
    if (receiver.answer.status === 200) receiver.calls.push(call);
    response.writeHead(receiver.answer.status, receiver.answer.headers).end('words of the receiver');
  });
  const port = await listenOnLoopback(server);
  const receiver: Receiver = {
    url: `http://${LOOPBACK}:${port}`,
    calls: [],
    answer: { status: 200 },
    stop: () => new Promise((resolve) => server.close(() => resolve())),
    restart: async () => void (await listenOnLoopback(server, port)),
  };
  return receiver;
}

export interface MailServer {
  port: number;
  mails: { to: string[]; text: string }[];
  stop(): Promise<void>;
}

/** It takes the user `headgate` with this password, and offers no TLS unless `options` say so. */
export async function startMailServer(password: string, options: SMTPServerOptions = {}): Promise<MailServer> {
  const mails: MailServer['mails'] = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    onAuth: (given, _, done) =>
      given.username === 'headgate' && given.password === password
        ? done(null, { user: given.username })
        : done(new Error('Wrong password')),
    async onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      // Undoes the folding of quoted-printable.
      mails.push({ to, text: (await text(stream)).replaceAll('=\r\n', '') });
      done();
    },
    ...options,
  });
  // A client that distrusts its certificate hangs up in mid-handshake.
  server.on('error', () => undefined);
  const port = await listenOnLoopback(server.server);
  return { port, mails, stop: () => new Promise((resolve) => server.close(() => resolve())) };
}
