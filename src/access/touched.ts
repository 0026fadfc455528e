/** Whom a change may concern, found by identity: it shares every other entry with the policy that it was made from. */

import { unshared } from './collections.ts';
import type { Policy, Rule, Subject } from './model.ts';
import { RULE_LISTS } from './rules.ts';

function differing<Entry>(was: Entry[], is: Entry[]): Entry[] {
  return unshared(was, is).concat(unshared(is, was));
}

/** Any other subject has the same rules in both. */
export function touchedSubjects(before: Policy, after: Policy): Set<Subject> {
  const changed = RULE_LISTS.flatMap((list) => differing<Rule>(before[list], after[list]));
  return new Set(changed.map(({ subject }) => subject));
}

/** Any other user has the same state and teams in both. */
export function touchedUsers(before: Policy, after: Policy): Set<string> {
  return new Set([
    ...differing(before.users, after.users).map(({ name }) => name),
    ...differing(before.teams, after.teams).flatMap(({ members }) => members),
  ]);
}
