/** For trying a limit just under, at and over. */

import { expect, onTestFinished, vi } from 'vitest';

export const MIB = 2 ** 20;

export const around = (limit: number) => [limit - 1, limit, limit + 1];

/** Just under and at the limit the attempt works, and just over it is refused with `cause`. */
export async function expectLimit(
  limit: number,
  attempt: (size: number) => unknown,
  cause: string | (new () => Error),
) {
  await attempt(limit - 1);
  await attempt(limit);
  await expect((async () => attempt(limit + 1))()).rejects.toThrow(cause);
}

/** Holds the time-outs that are set from now on. The function that it gives lets exactly so much time pass for them. */
export function holdTimeouts(): (ms: number) => void {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => void vi.advanceTimersByTime(ms).useRealTimers();
}
