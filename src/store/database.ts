/** What the store needs of either database. */

import type { Kysely } from 'kysely';
import type { Dialect } from './migrations.ts';
import type { Tables } from './tables.ts';

export interface Database {
  dialect: Dialect;
  /** For reads outside any transaction. */
  single: Kysely<Tables>;
  reader: Kysely<Tables>;
  watcher: Kysely<Tables>;
  /** One connection, so this node's writers queue here and not in the database. */
  writer: Kysely<Tables>;
  /** What opens each kind of transaction. The last two also wait for their lock. */
  begin: Record<'read' | 'write' | 'schema', string>;
}

/** For a lock or a connection. */
export const WAIT_MS = 10_000;
