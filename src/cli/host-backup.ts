/** `headgate backup` and `headgate restore`. They work on the host, and load the store only when they run. */

import type { Command } from 'commander';
import type { BackupOrder } from '../operations/backup.ts';
import type { RestoreOrder } from '../operations/restore.ts';
import { dataOption, existingLocation, locationOf } from './data-directory.ts';
import { say } from './output.ts';

type Flags<Order> = Omit<Order, 'path'> & { data: string };

export function addHostBackupCommands(program: Command): void {
  program
    .command('backup <file>')
    .description('Write the whole database to a new file, while it serves or not')
    .addOption(dataOption())
    .option('--with-keys', 'put the root and audit keys in it too, so that it opens every secret')
    .action(backUp);

  program
    .command('restore <file>')
    .description('Load a backup into SQLite, or into the PostgreSQL of HEADGATE_DATABASE_URL')
    .addOption(dataOption())
    .option('--replace', 'lose the installation that is there')
    .option('--keep-tokens', 'keep API tokens working, even those that were revoked after the backup')
    .option('--new-keys', "go on with other keys, if the backup's are lost for good")
    .action(restore);
}

async function backUp(path: string, { data, withKeys }: Flags<BackupOrder>): Promise<void> {
  const location = existingLocation(data);
  const { backUp: run } = await import('../operations/backup.ts');
  const { madeAt, events, keyPlaces } = await run(location, { path, withKeys });
  say(`Wrote ${path}: the database as of ${madeAt}. Audit events: ${events}.`);
  say(
    withKeys
      ? 'It holds the keys, unencrypted. Whoever reads it can open every secret and sign a false audit trail.'
      : `It holds no keys, and a restore needs them. Back up ${keyPlaces.join(' and ')} apart from it.`,
  );
}

async function restore(path: string, { data, ...flags }: Flags<RestoreOrder>): Promise<void> {
  const { restore: run } = await import('../operations/restore.ts');
  const { madeAt, events, ended, fault, revived, sealChecked } = await run(locationOf(data), { path, ...flags });
  const lines = [
    `Restored the database as of ${madeAt}. Audit events: ${events}.`,
    !sealChecked && 'Without its root key, an edit of the backup could not be ruled out, and its secrets do not open.',
    fault && `Recorded a break in the audit trail: ${fault}.`,
    `Ended sessions: ${ended.sessions}, links: ${ended.links}, API tokens: ${ended.tokens}.`,
    flags.keepTokens && 'API tokens were kept, so one that was revoked after the backup works again.',
    'Users, rules, passwords and access keys are as they were then. Take away again what was taken away since.',
    ...revived.map((kind) => `A retired ${kind} key is in force again. Run: headgate keys rotate ${kind}`),
    fault && 'On every other node, run: headgate recover --trail-only',
  ];
  for (const line of lines) if (line) say(line);
}
