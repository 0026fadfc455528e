/** Writes one moment of the database to a file, beside a server or without one. */

import { existsSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { storedSize } from '../audit/head.ts';
import { backupLines, type Header } from '../backup/file.ts';
import { Problem } from '../contract/problem.ts';
import { writeFault } from '../file-fault.ts';
import { messageOf } from '../message-of.ts';
import { writeLasting } from '../secrets/files.ts';
import { dumpPages, ownTables } from '../store/dump.ts';
import { appliedSteps } from '../store/migrations.ts';
import { countSealed } from '../store/sealed.ts';
import type { Writer } from '../store/store.ts';
import { VERSION } from '../version.ts';
import { type Installation, type Location, openInstallation } from './installation.ts';

export interface BackupOrder {
  path: string;
  withKeys?: boolean;
}

export interface BackupReport extends Pick<Header, 'events' | 'madeAt'> {
  /** The files or variables that hold the keys. */
  keyPlaces: string[];
}

/** It leaves the schema as it is, so that a new release can take the backup that comes before its own upgrade. */
export async function backUp(location: Location, order: BackupOrder): Promise<BackupReport> {
  if (existsSync(order.path)) throw new Problem('invalid_input', `${order.path} exists. A backup replaces no file.`);
  const installation = await openInstallation(location, console.error, { prepare: requireSchema });
  return writeRecorded(installation, order).finally(installation.close);
}

async function requireSchema(tx: Writer): Promise<void> {
  if (!(await ownTables(tx)).includes('schema_steps')) throw new Error('it holds no Headgate installation');
  await appliedSteps(tx);
}

async function writeRecorded(
  installation: Installation,
  { path, withKeys = false }: BackupOrder,
): Promise<BackupReport> {
  const event = {
    actor: { type: 'system', name: 'backup' } as const,
    privileged: true,
    operation: 'backup.create',
    targets: [],
    details: { file: resolve(path), withKeys },
  };
  let recorded = false;
  try {
    return await writeLasting(path, async (file) => {
      // Before the first byte, as for an export. So the backup holds its own event, and a move loses none.
      await installation.trail.append({ ...event, outcome: 'success' });
      recorded = true;
      return installation.store.read((tx) => writeMoment(installation, tx as Writer, file, withKeys));
    });
  } catch (cause) {
    if (!recorded) throw cause instanceof Problem ? cause : new Problem('invalid_input', writeFault(path, cause));
    const error = { code: 'unavailable', message: `The backup failed: ${messageOf(cause)}` } as const;
    await installation.trail.append({ ...event, outcome: 'failed', error }).catch(installation.report);
    throw new Problem(error.code, error.message);
  }
}

async function writeMoment(
  { keys }: Installation,
  tx: Writer,
  file: FileHandle,
  withKeys: boolean,
): Promise<BackupReport> {
  const { verifierKey } = await keys.follow(tx);
  const { root, audit } = keys.rings;
  const rootIds = [keys.rootKey.id, ...(await countSealed(tx)).map(({ keyId }) => keyId)];
  const header = {
    release: VERSION,
    schema: await appliedSteps(tx),
    madeAt: new Date().toISOString(),
    events: await storedSize(tx),
    keyIds: { root: keys.rootKey.id, audit: verifierKey },
    keys: withKeys ? { root: root.textsOf(rootIds), audit: audit.textsOf([verifierKey]) } : undefined,
  };
  const lines = backupLines(header, dumpPages(tx), keys.rootKey);
  await pipeline(lines, createGzip({ level: 3, chunkSize: 1 << 18 }), async (chunks) => {
    for await (const chunk of chunks) await file.appendFile(chunk);
  });
  return { madeAt: header.madeAt, events: header.events, keyPlaces: [root.place(), audit.place()] };
}
