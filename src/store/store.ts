/** One interface over SQLite and PostgreSQL: reads that never wait, and writes that take turns. */

import { join } from 'node:path';
import { type Kysely, SqliteIntrospector, sql } from 'kysely';
import { type Dialect, migrate } from './migrations.ts';
import type { Tables } from './tables.ts';

export type Reader = Pick<Kysely<Tables>, 'selectFrom'>;
export type Writer = Kysely<Tables>;

export interface Store {
  /** Sees what is committed. */
  db: Reader;
  /** Several reads of one moment. */
  read<T>(work: (tx: Reader) => Promise<T>): Promise<T>;
  /** The same on connections that no request uses, for a gateway, which must hear of a revocation at once. */
  watch<T>(work: (tx: Reader) => Promise<T>): Promise<T>;
  /** One durable transaction, while no other writer runs on any node. */
  write<T>(work: (tx: Writer) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Readies the schema, while no other process can. It is `migrate` for all but a backup and a restore. */
export type Prepare = (tx: Writer, dialect: Dialect) => Promise<unknown>;

export async function openStore(
  where: { directory: string; url?: string },
  prepare: Prepare = migrate,
): Promise<Store> {
  const { dialect, single, reader, watcher, writer, begin } = where.url
    ? (await import('./postgres.ts')).openPostgres(where.url)
    : (await import('./sqlite.ts')).openSqlite(join(where.directory, 'headgate.db'));
  const close = async (): Promise<void> => {
    for (const db of [single, watcher, reader, writer]) await db.destroy();
  };
  try {
    await transact(writer, begin.schema, (tx) => prepare(tx, dialect));
  } catch (error) {
    await close();
    throw error;
  }
  return {
    db: single,
    read: (work) => transact(reader, begin.read, work),
    watch: (work) => transact(watcher, begin.read, work),
    write: (work) => transact(writer, begin.write, work),
    close,
  };
}

function transact<T>(db: Kysely<Tables>, begin: string, work: (tx: Writer) => Promise<T>): Promise<T> {
  return db.connection().execute(async (tx) => {
    try {
      await sql.raw(begin).execute(tx);
      const result = await work(tx);
      await sql`commit`.execute(tx);
      return result;
    } catch (error) {
      // A full disk or a lost connection has rolled back already, and the first error is the one that matters.
      await sql`rollback`.execute(tx).catch(() => undefined);
      throw error;
    }
  });
}

/** For the rare expression that the two databases spell differently. */
export function isSqlite(db: Reader): boolean {
  return (db as Kysely<Tables>).introspection instanceof SqliteIntrospector;
}

/** Splits rows so that no statement passes either database's limit on parameters. */
export function* batchesOf<T>(rows: readonly T[]): Generator<T[]> {
  for (let start = 0; start < rows.length; start += 1000) yield rows.slice(start, start + 1000);
}
