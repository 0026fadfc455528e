/** A gRPC client id has one owner across all workers, so they borrow each from the main process. */

import type { Refused } from '../../auth/model.ts';
import type { ClientIds, createClientIds } from '../grpc/client-ids.ts';
import type { GrpcGatewayOptions } from '../grpc/options.ts';
import { type Call, unheeded } from './channel.ts';
import type { Desk, GrpcCalls } from './protocol.ts';

/** A worker keeps an id between calls for up to this long, so that most calls ask nothing of the main process. */
const LOAN_MS = 30_000;

export function grpcDesk(
  clientIds: ReturnType<typeof createClientIds>,
  applicationOf: GrpcGatewayOptions['applicationOf'],
): Desk {
  const lent = new Map<string, () => void>();
  const calls: GrpcCalls = {
    applicationOf: (accessKey) => applicationOf?.(accessKey),
    borrowId(id, caller) {
      const held = clientIds.hold(id, caller);
      if (typeof held !== 'function') return held;
      lent.set(id, held);
      return undefined;
    },
    giveBackId(id) {
      lent.get(id)?.();
      lent.delete(id);
    },
  };
  return { calls, ports: () => ({}), close: () => [...lent.keys()].forEach(calls.giveBackId) };
}

interface Loan {
  id: string;
  refusal: Promise<Refused | undefined>;
  calls: number;
}

export function borrowClientIds(call: Call<GrpcCalls>): ClientIds {
  const loans = new Map<string, Loan>();
  setInterval(() => {
    for (const [key, { id, calls }] of loans) if (calls === 0 && loans.delete(key)) unheeded(call('giveBackId', [id]));
  }, LOAN_MS).unref();

  return {
    async hold(id, caller) {
      const key = JSON.stringify([id, caller]);
      const loan = loans.get(key) ?? { id, refusal: call('borrowId', [id, caller]), calls: 0 };
      loans.set(key, loan);
      loan.calls += 1;
      const refusal = await loan.refusal;
      if (refusal && loans.get(key) === loan) loans.delete(key);
      return refusal ?? (() => (loan.calls -= 1));
    },
  };
}
