import { afterAll, beforeAll, inject } from 'vitest';
import { artemisData } from '../harness/artemis-data.ts';
import { connectedTo } from '../harness/connected.ts';
import { addConnection, type Headgate, startHeadgate } from '../harness/headgate.ts';

export const artemis = inject('artemis');
export const data = artemisData(artemis);
export const reason = 'test';

/** A Headgate for this test file, with the broker as the connection `main`. */
export function withHeadgate() {
  let started: Headgate;
  beforeAll(async () => {
    started = await startHeadgate();
    await addConnection(started.admin, 'main', artemis.endpoint);
  });
  afterAll(() => started.stop());
  const admin = connectedTo('main', (id, input) => started.admin(id, input));
  const browse = async (queue: string, filter?: string) =>
    (await admin('artemis.messages.browse', { queue, filter })).items;
  return {
    headgate: () => started,
    admin,
    browse,
    bodies: async (queue: string) => (await browse(queue)).map(({ body }) => body?.data),
    download: async (queue: string, id = '') => Buffer.from(await admin('artemis.messages.download', { queue, id })),
  };
}

/** A new queue with one text message for each region, whose body and `region` property are its name. */
export async function queueOf(name: string, ...regions: string[]) {
  await data.createQueue(name);
  const messages = regions.map((region) => ({ body: region, application_properties: { region } }));
  if (messages.length > 0) await data.send(name, messages);
  return name;
}
