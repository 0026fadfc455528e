import { vi } from 'vitest';

/** For `expect.poll`. It runs out before a test does, so that a failure shows the last value. */
export const PATIENTLY = { timeout: 50_000, interval: 50 };

/** Tries until the check no longer throws, and gives its result. */
export const eventually = <T>(check: () => Promise<T> | T) => vi.waitFor(check, PATIENTLY);
