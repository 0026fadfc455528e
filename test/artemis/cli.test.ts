import { expect, test } from 'vitest';
import { adminEnv, runCommand } from '../harness/cli.ts';
import { queueOf, withHeadgate } from './support.ts';

const { headgate, browse } = withHeadgate();

function artemis(line: string, input?: string) {
  const env = adminEnv(headgate(), 'main');
  return runCommand(['artemis', ...line.split(' ')], { env, input });
}

test('a message is sent, read and purged, and never purged by an empty filter', async () => {
  const [queue, body] = [await queueOf('typed'), 'line '.repeat(100)];
  expect((await artemis(`messages send ${queue} -f - -P region=eu`, body)).stdout).toMatch(/^Sent message \d+/);
  expect((await artemis(`queues list -s ${queue}`)).stdout).toMatch(/typed +typed +ANYCAST +1 /);
  expect((await artemis(`messages browse ${queue}`)).stdout).toMatch(/region=eu +line line .*… \(\d+ bytes\)/);
  expect((await artemis(`messages download ${queue} ${(await browse(queue))[0]?.id}`)).stdout).toBe(body);

  expect(await artemis(`messages delete ${queue} -r test`)).toMatchObject({ code: 2 });
  expect(await artemis(`messages delete ${queue} -r test --filter `)).toMatchObject({ code: 2 });
  expect(await artemis(`messages delete ${queue} -r test --all`)).toMatchObject({ stdout: 'Deleted 1 message.\n' });
});
