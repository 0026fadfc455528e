/** Brings a person's account and mapped memberships into line with what their provider just said. */

import { isDeepStrictEqual } from 'node:util';
import type { Access, Policy } from '../../../access/model.ts';
import { foldedName } from '../../../access/names.ts';
import { setKind } from '../../../identity/accounts.ts';
import { findPerson, mappingsOf, type StoredProvider, saveGroups } from '../../../identity/directory.ts';
import type { Profile } from '../../../identity/profile.ts';
import { revokeCredentials } from '../../../identity/sessions.ts';
import type { Reader } from '../../../store/store.ts';
import type { Change } from '../../change.ts';
import { setFields } from '../edits.ts';

interface Standing {
  /** Absent until they have an account. */
  user?: string;
  /** The teams that their groups map to. Without one they are not let in. */
  wanted: Set<string>;
  join: string[];
  leave: string[];
  /** Whether a sync would change anything. A stranger with no mapped group leaves no row behind. */
  stale: boolean;
}

export async function standingOf(
  db: Reader,
  access: Access,
  provider: StoredProvider,
  profile: Profile,
): Promise<Standing> {
  const known = await findPerson(db, provider.issuer, profile.subject);
  const mappings = await mappingsOf(db, provider);
  const wanted = new Set(mappings.filter(({ group }) => profile.groups.has(group)).map(({ team }) => team));
  const held = known ? access.person(known.name).teams : [];
  const join = [...wanted].filter((team) => !held.includes(team));
  const leave = held.filter((team) => !wanted.has(team) && mappings.some((mapping) => mapping.team === team));
  const differs =
    known && !(known.displayName === profile.displayName && isDeepStrictEqual(known.groups, profile.groups));
  // Someone who was offboarded must not drift back into their teams by trying to sign in.
  const disabled = known && !access.person(known.name).enabled;
  return { user: known?.name, wanted, join, leave, stale: !disabled && (differs || join.length + leave.length > 0) };
}

export async function syncPerson(change: Change, provider: StoredProvider, profile: Profile): Promise<void> {
  const { tx, policy } = change;
  const { user: known, wanted, join, leave, stale } = await standingOf(tx, change.access, provider, profile);
  if (!stale) return;
  const user = known ?? freeName(policy, profile.name, provider.name);
  change.record({
    targets: [{ type: 'user', name: user }, ...[...join, ...leave].map((name) => ({ type: 'team', name }))],
    details: { provider: provider.name, subject: profile.subject, groupCount: profile.groups.size },
  });
  if (join.length + leave.length > 0) {
    const teams = policy.teams.map((team) => {
      if (join.includes(team.name)) return { ...team, members: [...team.members, user] };
      return leave.includes(team.name) ? { ...team, members: team.members.filter((name) => name !== user) } : team;
    });
    await change.changeAccess({ users: known ? policy.users : [...policy.users, { name: user }], teams });
  }
  if (!known) {
    await setKind(tx, user, 'directory');
    const row = { user_name: user, issuer: provider.issuer, subject: profile.subject };
    await tx.insertInto('directory_users').values(row).execute();
  }
  await setFields(change, 'users', user, { displayName: profile.displayName });
  await saveGroups(tx, user, profile.groups);
  if (wanted.size === 0) await revokeCredentials(tx, user);
}

/** A name that is taken is someone else's, whatever the provider says. */
function freeName({ users }: Policy, wish: string, provider: string): string {
  const taken = new Set(users.map(({ name }) => foldedName(name)));
  const marked = `${wish}@${provider.slice(0, 30).toWellFormed().trim()}`;
  let name = wish;
  for (let tries = 1; taken.has(foldedName(name)); tries += 1) name = tries === 1 ? marked : `${marked}-${tries}`;
  return name;
}
