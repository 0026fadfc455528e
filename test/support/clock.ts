import { onTestFinished, vi } from 'vitest';

/** Sets the date ahead until the test ends, also for a server in this process. It runs on from there. */
export function skipAhead(ms: number) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}
