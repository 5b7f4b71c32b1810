import type { KubeClient } from '../../kube/client.js';
import { fault, ok, unchecked, type Check, type Connection, type Finding } from './examination.js';
import { agentsToAskAs, questionsWith, refusedQuestions, review, type ProbeQuestion } from './probes.js';

// Enough to meet one API server twice, even if a balancer shares the calls out.
const REPEATS = 8;
const CURE =
  'set authorizedTTL and unauthorizedTTL to 1ns (0s selects the default) or, under flags, ' +
  '--authorization-webhook-cache-authorized-ttl and --authorization-webhook-cache-unauthorized-ttl to 0';

/** seedgate gives each answer to a probe an id of its own, so an id that comes twice has been cached. */
export const checkCache: Check = async (examination) => {
  const { client, profile, serve } = examination;
  if (serve?.admissionOnly) return [];
  const refusals = refusedQuestions(profile).map(({ question }) => question);
  const refused = await firstAnswered(client, refusals, false);
  if (!refused) return [unchecked('cache-not-tried', "found no answer of seedgate's to ask for again")];
  const allowed = await firstAllowed(examination);
  return [
    await judge(client, refused, 'refusals', 'an agent stays locked out of what is newly its own'),
    allowed
      ? await judge(client, allowed, 'allows', 'an agent keeps rights that it has lost')
      : unchecked('cache-not-tried', 'allows: found no request that seedgate allows and nobody ahead of it does'),
  ];
};

async function firstAllowed(connection: Connection): Promise<ProbeQuestion | undefined> {
  const { client, profile } = connection;
  for await (const agent of agentsToAskAs(connection)) {
    const questions = [...questionsWith('allow', profile, agent), ...questionsWith('unavailable', profile, agent)];
    const question = await firstAnswered(client, questions, true);
    if (question) return question;
  }
  return undefined;
}

async function firstAnswered(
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

/** Undefined if that cannot be told. */
export async function areAllowsCached(connection: Connection): Promise<boolean | undefined> {
  const question = await firstAllowed(connection);
  return question && isCached(connection.client, question);
}

async function isCached(client: KubeClient, question: ProbeQuestion): Promise<boolean | undefined> {
  const ids = new Set<string>();
  for (let sent = 0; sent < REPEATS; sent++) {
    const { id } = await review(client, question);
    if (id === undefined) return undefined;
    if (ids.has(id)) return true;
    ids.add(id);
  }
  return false;
}

async function judge(
  client: KubeClient,
  question: ProbeQuestion,
  answers: 'allows' | 'refusals',
  harm: string,
): Promise<Finding> {
  const cached = await isCached(client, question);
  if (cached === undefined) return unchecked('cache-not-tried', `${answers}: seedgate did not answer every time`);
  return cached
    ? fault(`${answers}-cached`, `the API server caches ${answers}, so ${harm}`, CURE)
    : ok(`${answers}-not-cached`, `the API server does not cache ${answers}`);
}
