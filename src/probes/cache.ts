import type { KubeClient } from '../kube/client/client.js';
import type { Connection } from './connection.js';
import { agentsToAskAs, questionsWith, review, type ProbeQuestion } from './reviews.js';

// This many calls should meet some API server twice, even behind a load balancer.
const REPEATS = 8;

export async function firstAllowed(connection: Connection): Promise<ProbeQuestion | undefined> {
  const { client, profile } = connection;
  for await (const agent of agentsToAskAs(connection)) {
    const questions = [...questionsWith('allow', profile, agent), ...questionsWith('unavailable', profile, agent)];
    const question = await firstAnswered(client, questions, true);
    if (question) return question;
  }
  return undefined;
}

/** Undefined if no request was found that seedgate allows, or if seedgate did not answer every time. */
export async function areAllowsCached(connection: Connection): Promise<boolean | undefined> {
  const question = await firstAllowed(connection);
  return question && isCached(connection.client, question);
}

export async function isCached(client: KubeClient, question: ProbeQuestion): Promise<boolean | undefined> {
  const ids = new Set<string>();
  for (let sent = 0; sent < REPEATS; sent++) {
    const { id } = await review(client, question);
    if (id === undefined) return undefined;
    if (ids.has(id)) return true;
    ids.add(id);
  }
  return false;
}

export async function firstAnswered(
  client: KubeClient,
  questions: ProbeQuestion[],
  allows: boolean,
): Promise<ProbeQuestion | undefined> {
  for (const question of questions) {
    const { allowed, own, failure } = await review(client, question);
    if (own !== undefined && allowed === allows) return question;
    if (failure) break;
  }
  return undefined;
}
