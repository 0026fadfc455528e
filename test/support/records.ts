/** What a server has put on record. */

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { AuditEvent } from '../../src/contract/audit.ts';
import type { Headgate } from '../harness/headgate.ts';

export function eventOf(leaf: Buffer): AuditEvent {
  return JSON.parse(leaf.toString());
}

export async function lastEvent(
  { admin }: Pick<Headgate, 'admin'>,
  operation?: string,
): Promise<AuditEvent | undefined> {
  return (await admin('audit.search', { operation, limit: 1 })).items[0];
}

/** Its log, and the newest 500 events. */
export async function recorded({ admin, log }: Headgate): Promise<string> {
  return log() + JSON.stringify(await admin('audit.search', { limit: 500 }));
}

/** Its log, and each byte of its data directory: the database, its journal and all else. */
export async function allThatIsKept({ directory, log }: Headgate): Promise<string> {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && !entry.name.endsWith('.tmp'));
  const contents = await Promise.all(files.map(({ parentPath, name }) => readFile(join(parentPath, name), 'latin1')));
  return log() + contents.join('');
}

export function jsonLines(text: string) {
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
