/** V8's settings for a process that only relays. */

import { setFlagsFromString } from 'node:v8';

/**
 * Next to nothing outlives its request, so the young generation need not grow from its first size to 32 MB or more.
 * It is also the collection of the young that frees the buffers which sockets have read.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}
