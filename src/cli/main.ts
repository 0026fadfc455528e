#!/usr/bin/env node

/** The `headgate` command. It exits with 0 for yes, 1 for no and 2 for bad input. */

import { Command, CommanderError } from 'commander';
import { Problem, type ProblemCode } from '../contract/problem.ts';
import { VERSION } from '../version.ts';
import { addAccessCommands } from './access.ts';
import { addAccessChangeCommands } from './access-changes.ts';
import { addAclCommands } from './acl.ts';
import { addAlertCommands } from './alerts.ts';
import { addApplicationCommands } from './applications.ts';
import { addArtemisCommands } from './artemis.ts';
import { addAuditCommands } from './audit.ts';
import { addCallCommand } from './call.ts';
import { addConnectionCommands } from './connections.ts';
import { addEvidenceCommands } from './evidence.ts';
import { addGatewayCommand } from './gateway.ts';
import { addGatewayCommands } from './gateways.ts';
import { addHostCommands } from './host.ts';
import { addHostBackupCommands } from './host-backup.ts';
import { addHostKeyCommands } from './host-keys.ts';
import { addHostSecretCommands } from './host-secrets.ts';
import { addIntegrationCommands } from './integrations.ts';
import { addKafkaCommands } from './kafka.ts';
import { addMaskingCommands } from './masking.ts';
import { addMemcachedCommands } from './memcached.ts';
import { addOffboardingCommands } from './offboarding.ts';
import { printable } from './output.ts';
import { addOverviewCommands } from './overview.ts';
import { addPeopleCommands } from './people.ts';
import { addRabbitmqCommands } from './rabbitmq.ts';
import { addRedisCommands } from './redis.ts';
import { addReportCommands } from './reports.ts';
import { addRequestCommands, requestHint } from './requests.ts';
import { addReviewCommands } from './reviews.ts';
import { addRocketMqCommands } from './rocketmq.ts';
import { addRuleCommands } from './rules.ts';
import { addSecurityCommands } from './security.ts';
import { addSettingCommands } from './settings.ts';
import { addTokenCommands } from './tokens.ts';

const BAD_INPUT: ProblemCode[] = ['invalid_input', 'too_large', 'unsupported_media_type'];
const HINTS: Partial<Record<ProblemCode, string>> = {
  reason_required: 'Pass it with --reason.',
  confirmation_required: 'Pass --confirm.',
};

const program = new Command('headgate')
  .description('Access control for message brokers.')
  .version(VERSION)
  .exitOverride()
  .addHelpText('after', '\nCommands that talk to a server read HEADGATE_URL and HEADGATE_TOKEN.');

addHostCommands(program);
addHostBackupCommands(program);
addHostKeyCommands(program);
addHostSecretCommands(program);
addGatewayCommand(program);
addOverviewCommands(program);
addConnectionCommands(program);
addKafkaCommands(program);
addRocketMqCommands(program);
addRabbitmqCommands(program);
addArtemisCommands(program);
addRedisCommands(program);
addMemcachedCommands(program);
addPeopleCommands(program);
addAccessCommands(program);
addRuleCommands(program);
addAclCommands(program);
addTokenCommands(program);
addAuditCommands(program);
addEvidenceCommands(program);
addReportCommands(program);
addReviewCommands(program);
addRequestCommands(program);
addOffboardingCommands(program);
addAccessChangeCommands(program);
addApplicationCommands(program);
addGatewayCommands(program);
addSecurityCommands(program);
addSettingCommands(program);
addIntegrationCommands(program);
addAlertCommands(program);
addMaskingCommands(program);
addCallCommand(program);

// The reader has had enough, as `head` does.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
// A log on a full disk, or whose reader has gone, loses lines. It must not end a server or a gateway.
process.stderr.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof Problem) process.exitCode = explain(error);
  else throw error;
}

function explain(problem: Problem): number {
  const cause = problem.cause instanceof Error ? problem.cause.message : undefined;
  const lines = [
    ...problem.message.split('\n'),
    cause,
    HINTS[problem.code],
    ...requestHint(problem.extras.requestable),
  ];
  for (const line of lines) if (line) console.error(printable(line));
  return BAD_INPUT.includes(problem.code) ? 2 : 1;
}
