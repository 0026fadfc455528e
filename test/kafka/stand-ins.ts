/** Stand-ins for the faults that a real broker cannot be made to show. Each ends with the test that started it. */

import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../harness/servers.ts';
import { standInHttp, standInServer } from '../support/stand-ins.ts';

export const API_KEYS = { createTopics: 19, describeConfigs: 32 };

/** An HTTP service that answers as told. Gives its URL. */
export function standInService(answer: (path: string, body: string) => [status: number, body: unknown]) {
  return standInHttp(async (request, response) => {
    const [status, body] = answer(request.url ?? '', await text(request));
    response.writeHead(status).end(JSON.stringify(body));
  });
}

/** A bad network before a real broker: requests of one kind get through, but their answers meet `fault`. */
export async function standInNetwork(
  broker: string,
  apiKey: number,
  fault: 'silence' | 'hang up',
): Promise<{ address: string; requests(): number }> {
  let requests = 0;
  const address = await standInServer((client) => {
    const upstream = connect(Number(broker.split(':')[1]), LOOPBACK).on('error', () => client.destroy());
    let faulty = false;
    client.on('close', () => upstream.destroy());
    client.on('data', (request) => {
      if (request.readInt16BE(4) === apiKey) {
        faulty = true;
        requests += 1;
      }
      upstream.write(request);
    });
    upstream.on('data', (answer) => {
      if (!faulty) client.write(answer);
      else if (fault === 'hang up') client.destroy();
    });
  });
  return { address, requests: () => requests };
}
