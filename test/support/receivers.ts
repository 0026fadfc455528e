import { onTestFinished } from 'vitest';
import type { Call } from '../../src/contract/client.ts';
import { startReceiver } from '../harness/receivers.ts';

/** Adds an integration, named after what it carries, and gives its receiver. That stops when the test ends. */
export async function webhookFor(admin: Call, carried: 'alerts' | 'audit') {
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  await admin('integrations.create', {
    name: carried,
    carries: [carried],
    destination: { kind: 'webhook', url: receiver.url },
  });
  return receiver;
}
