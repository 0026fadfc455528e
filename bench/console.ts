/** The console's API on a real `headgate serve`, with many people at work. BENCH_SCALE multiplies every size. */

import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Location } from '../src/operations/installation.ts';
import { startCommand } from '../test/harness/cli.ts';
import { freshDatabase, startPostgres } from '../test/harness/postgres.ts';
import { peakMegabytes, processorMicros } from '../test/harness/process-tree.ts';
import { startRedis } from '../test/harness/redis.ts';
import { freePorts, scratchDirectory } from '../test/harness/servers.ts';
import { fillInstallation, type Size } from './console-data.ts';
import { useConsole } from './console-load.ts';
import { median, quantile, type Report, rounded } from './measure.ts';

const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const SIZE: Size = { sessions: 200 * SCALE, users: 10_000 * SCALE, grants: 50_000 * SCALE, events: 100_000 * SCALE };
const WARM_UP_MS = 10_000;
const RUN_MS = 30_000;
const TARGETS = { 'p99 ms': 100, 'peak MB': 300, 'ready ms': 2000 };

/** They load the server like any other, but the target leaves out a broker's time. */
const REACH_REDIS = ['connections.health', 'overview.connection', 'redis.keys.list'];

type Figures = Record<string, number> & typeof TARGETS;

async function measure(location: Location, redis: string): Promise<Figures> {
  const people = await fillInstallation(location, SIZE, redis);
  const { port } = await freePorts('port');
  const [url, start] = [`http://127.0.0.1:${port}`, performance.now()];
  const server = startCommand(['serve', '--data', location.directory, '--port', String(port), '--no-sampling'], {
    env: { HEADGATE_DATABASE_URL: location.databaseUrl ?? '' },
  });
  try {
    // It says where it listens once it has loaded the rules.
    await server.printed(new RegExp(`:${port}`));
    assert.ok((await fetch(`${url}/readyz`)).ok);
    const readyMs = performance.now() - start;
    const cold = [...(await useConsole(url, people, SIZE.users, WARM_UP_MS)).values()].flat();
    const busy = processorMicros(server);
    const latencies = await useConsole(url, people, SIZE.users, RUN_MS);
    const all = [...latencies.values()].flat();
    const own = [...latencies].flatMap(([call, list]) => (REACH_REDIS.includes(call) ? [] : list));
    const byCall = [...latencies].map(([call, list]) => ({
      call,
      count: list.length,
      'p50 ms': rounded(median(list)),
      'most ms': rounded(quantile(list, 1)),
    }));
    console.table(byCall.sort((one, other) => other['p50 ms'] - one['p50 ms']));
    return {
      'calls a second': rounded((1000 * all.length) / RUN_MS),
      'p50 ms': rounded(median(own)),
      'p99 ms': rounded(quantile(own, 0.99)),
      'p99 with Redis': rounded(quantile(all, 0.99)),
      'the same, cold': rounded(quantile(cold, 0.99)),
      'CPU s': rounded((processorMicros(server) - busy) / 1e6),
      'peak MB': rounded(peakMegabytes(server)),
      'ready ms': rounded(readyMs),
    };
  } finally {
    await server.stop();
  }
}

export async function run(): Promise<Report> {
  const [postgres, redis, scratch] = await Promise.all([startPostgres(), startRedis(), scratchDirectory('console')]);
  const report: Report = { rows: [], misses: [] };
  try {
    await redis.client.call('DEBUG', 'POPULATE', 1000);
    for (const database of ['SQLite', 'PostgreSQL']) {
      const databaseUrl = database === 'SQLite' ? undefined : await freshDatabase(postgres.url);
      const figures = await measure({ directory: join(scratch.path, database), databaseUrl }, redis.address);
      report.rows.push({ database, ...figures });
      for (const [name, most] of SCALE === 1 ? Object.entries(TARGETS) : []) {
        const figure = figures[name as keyof typeof TARGETS];
        if (!(figure < most)) report.misses.push(`${database}: ${name} was ${figure}, not under ${most}.`);
      }
    }
    return report;
  } finally {
    await Promise.all([postgres.stop(), redis.stop()]);
    await scratch.remove();
  }
}
