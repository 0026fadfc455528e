/** What a person's rules add up to. */

import { PERMISSIONS, SCOPED_PERMISSIONS } from '../../access/catalogue.ts';
import { effectiveOperations } from '../../access/effective.ts';
import type { Person, Policy } from '../../access/model.ts';
import type { EffectiveAccess } from '../../contract/effective-access.ts';
import { Problem } from '../../contract/problem.ts';
import { noSuchConnection } from '../decide.ts';
import { byName } from '../paging.ts';
import type { StoreHandlers } from '../store-context.ts';
import { existing } from './edits.ts';

function effectiveAccess(policy: Policy, person: Person, viewer: Person, onlyOn?: string): EffectiveAccess {
  if (onlyOn !== undefined && !viewer.sees(onlyOn)) throw noSuchConnection(onlyOn);
  const { name: user, enabled, administrator, privileged } = person;
  return {
    user,
    enabled,
    administrator,
    privileged,
    rules: person.rules(),
    permissions: PERMISSIONS.map((permission) => ({ permission, ...person.explain({ permission }) })),
    connections: policy.connections
      .filter(({ name }) => (onlyOn === undefined ? viewer.sees(name) : name === onlyOn))
      .sort(byName)
      .map(({ name, environment }) => ({
        name,
        environment,
        permissions: SCOPED_PERMISSIONS.map((permission) => ({
          permission,
          ...person.explain({ permission, connection: name }),
        })),
        operations: effectiveOperations(person, policy, name),
      })),
  };
}

export const accessHandlers = {
  'access.mine': ({ input, access, person }) => effectiveAccess(access.policy, person, person, input.connection),

  'access.effective'({ input: { user, connection }, access, person }) {
    existing(access.policy.users, 'user', user);
    return effectiveAccess(access.policy, access.person(user), person, connection);
  },

  'access.explain'({ input, access, person }) {
    existing(access.policy.users, 'user', input.user);
    if (!person.sees(input.connection)) throw noSuchConnection(input.connection);
    const onCluster = input.operation.startsWith('cluster.');
    if (!onCluster && !input.name)
      throw new Problem('invalid_input', `${input.operation} needs the name of a resource.`);
    return access.explain({ ...input, name: onCluster ? undefined : input.name });
  },
} satisfies Partial<StoreHandlers>;
