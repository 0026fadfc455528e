/** Each platform's endpoint and operations. */

import { z } from 'zod';
import { artemisOperations } from './artemis.ts';
import { artemisClientOperations } from './artemis-clients.ts';
import { ARTEMIS_FIELDS, artemisEndpoint } from './artemis-endpoint.ts';
import { artemisMessageOperations } from './artemis-messages.ts';
import type { EndpointField } from './endpoint.ts';
import { kafkaOperations } from './kafka.ts';
import { kafkaClusterOperations } from './kafka-cluster.ts';
import { kafkaConnectOperations } from './kafka-connect.ts';
import { KAFKA_FIELDS, kafkaEndpoint } from './kafka-endpoint.ts';
import { kafkaGroupOperations } from './kafka-groups.ts';
import { kafkaMessageOperations } from './kafka-messages.ts';
import { kafkaRegistryOperations } from './kafka-registry.ts';
import { memcachedOperations } from './memcached.ts';
import { MEMCACHED_FIELDS, memcachedEndpoint } from './memcached-endpoint.ts';
import { rabbitmqOperations } from './rabbitmq.ts';
import { RABBITMQ_FIELDS, rabbitmqEndpoint } from './rabbitmq-endpoint.ts';
import { rabbitmqMessageOperations } from './rabbitmq-messages.ts';
import { rabbitmqRoutingOperations } from './rabbitmq-routing.ts';
import { rabbitmqUserOperations } from './rabbitmq-users.ts';
import { redisOperations } from './redis.ts';
import { REDIS_FIELDS, redisEndpoint } from './redis-endpoint.ts';
import { rocketmqOperations } from './rocketmq.ts';
import { ROCKETMQ_FIELDS, rocketmqEndpoint } from './rocketmq-endpoint.ts';
import { rocketmqGroupOperations } from './rocketmq-groups.ts';
import { rocketmqMessageOperations } from './rocketmq-messages.ts';

export const endpoint = z.discriminatedUnion('platform', [
  kafkaEndpoint,
  rocketmqEndpoint,
  rabbitmqEndpoint,
  artemisEndpoint,
  redisEndpoint,
  memcachedEndpoint,
]);
export type Endpoint = z.output<typeof endpoint>;

export const ENDPOINT_FIELDS: Record<Endpoint['platform'], EndpointField[]> = {
  kafka: KAFKA_FIELDS,
  rocketmq: ROCKETMQ_FIELDS,
  rabbitmq: RABBITMQ_FIELDS,
  artemis: ARTEMIS_FIELDS,
  redis: REDIS_FIELDS,
  memcached: MEMCACHED_FIELDS,
};

export const platformOperations = {
  ...kafkaOperations,
  ...kafkaGroupOperations,
  ...kafkaMessageOperations,
  ...kafkaClusterOperations,
  ...kafkaConnectOperations,
  ...kafkaRegistryOperations,
  ...rocketmqOperations,
  ...rocketmqGroupOperations,
  ...rocketmqMessageOperations,
  ...rabbitmqOperations,
  ...rabbitmqRoutingOperations,
  ...rabbitmqMessageOperations,
  ...rabbitmqUserOperations,
  ...artemisOperations,
  ...artemisClientOperations,
  ...artemisMessageOperations,
  ...redisOperations,
  ...memcachedOperations,
};
