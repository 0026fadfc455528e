import { expect, onTestFinished, test, vi } from 'vitest';
import { createPool } from '../../src/operations/pool.ts';
import { createSchedule } from '../../src/operations/schedule.ts';
import { DAY_MS } from '../../src/time.ts';
import { scratchDirectory } from '../harness/servers.ts';
import { installationAt } from '../support/installations.ts';

// A minute passes in 15 ms, and a day in 21 s, which the test never waits for.
const minutesPassed = vi.hoisted(() => ({ count: 0 }));
vi.mock('node:timers/promises', async (original) => {
  const real = await original<typeof import('node:timers/promises')>();
  const setTimeout: typeof real.setTimeout = (ms = 0, ...rest) =>
    real.setTimeout(ms / 4000, ...rest).finally(() => {
      if (ms === 60_000) minutesPassed.count += 1;
    });
  return { ...real, setTimeout };
});

test('a daily job runs on one node, and soon on another that takes over, however long that one has been up', async () => {
  const scratch = await scratchDirectory('schedule');
  onTestFinished(scratch.remove);
  const installation = await installationAt({ directory: scratch.path });
  const pool = createPool(installation.rootKey, installation.report);
  onTestFinished(pool.close);
  const runs: string[] = [];
  const [first, second] = ['first', 'second'].map((node) =>
    createSchedule(installation, pool, [{ name: 'daily', everyMs: DAY_MS, run: async () => void runs.push(node) }]),
  );
  onTestFinished(second.close);

  first.start();
  await expect.poll(() => runs, { timeout: 10_000 }).toEqual(['first']);
  minutesPassed.count = 0;
  second.start();
  await expect.poll(() => minutesPassed.count, { timeout: 10_000 }).toBeGreaterThan(0);
  expect(runs).toEqual(['first']);
  await first.close();
  await expect.poll(() => runs, { timeout: 10_000 }).toEqual(['first', 'second']);
});

test('a daily job that fails is tried again within minutes', async () => {
  const scratch = await scratchDirectory('schedule');
  onTestFinished(scratch.remove);
  const report = vi.fn();
  const installation = { ...(await installationAt({ directory: scratch.path })), report };
  const pool = createPool(installation.rootKey, report);
  onTestFinished(pool.close);
  const lost = new Error('The database is lost.');
  const run = vi.fn().mockRejectedValueOnce(lost).mockRejectedValueOnce(lost);
  const schedule = createSchedule(installation, pool, [{ name: 'daily', everyMs: DAY_MS, run }]);
  onTestFinished(schedule.close);
  schedule.start();
  await vi.waitFor(() => expect(run).toHaveBeenCalledTimes(3), { timeout: 15_000 });
  expect(report.mock.calls).toEqual([[lost], [lost]]);
});
