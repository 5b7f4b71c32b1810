import { text } from 'node:stream/consumers';
import { pathOf } from '../../kube/client.js';
import { resourceAttributes, SUBJECT_ACCESS_REVIEWS } from '../../kube/reviews.js';
import { Transport } from '../../kube/transport.js';
import { INSTALLATION_NAME } from '../api-server-files.js';
import { fault, ok, unchecked, type Check, type Examination, type Finding } from './examination.js';
import { observe, WEBHOOK_CALLS } from './metrics.js';
import { agentsToAskAs, questionsWith, refusedQuestions, review, type Question } from './probes.js';

// A cached answer looks like any other. So one question is asked many times, and the API server's own metrics tell
// how often it called the webhook.

const REPEATS = 24;
const MATCHES_TRIED = 'apiserver_authorization_match_condition_evaluation_seconds_count';
const MATCHES_FAILED = 'apiserver_authorization_match_condition_exclusions_total';
const NEVER_REACHES_A_WEBHOOK: Question = {
  user: 'system:admin',
  groups: ['system:masters'],
  attributes: resourceAttributes({ verb: 'get', resource: 'namespaces' }),
};
const CURE =
  'set authorizedTTL and unauthorizedTTL to 1ns (0s selects the default) or, under flags, ' +
  '--authorization-webhook-cache-authorized-ttl and --authorization-webhook-cache-unauthorized-ttl to 0';

/** What happened while a question was repeated. */
interface Counts {
  readonly calls: number;
  /** Requests, anybody's, that were the webhook's to answer. Known only where it has match conditions. */
  readonly due: number | undefined;
}

export const checkCache: Check = async (examination) => {
  const refused = await firstRefused(examination);
  if (!refused) return [unchecked("found no answer of seedgate's to ask for again")];
  // All calls go over one connection, so that a balancer takes them to one API server.
  const transport = new Transport(examination.credentials);
  try {
    const refusals = await judge(transport, refused, 'refusals', 'an agent stays locked out of what is newly its own');
    const allowed = await firstAllowed(examination);
    return [
      refusals,
      allowed
        ? await judge(transport, allowed, 'allows', 'an agent keeps rights that it has lost')
        : unchecked('allows: found no request that seedgate allows and RBAC does not'),
    ];
  } finally {
    transport.close();
  }
};

async function firstRefused({ client, profile }: Examination): Promise<Question | undefined> {
  for (const { question, reason } of refusedQuestions(profile)) {
    const answer = await review(client, question);
    if (answer.failure) break;
    if (answer.own === reason) return question;
  }
  return undefined;
}

async function firstAllowed(examination: Examination): Promise<Question | undefined> {
  const { client, profile } = examination;
  for await (const agent of agentsToAskAs(examination)) {
    for (const question of [
      ...questionsWith('allow', profile, agent),
      ...questionsWith('unavailable', profile, agent),
    ]) {
      const answer = await review(client, question);
      if (answer.allowed && answer.own !== undefined) return question;
    }
  }
  return undefined;
}

async function judge(transport: Transport, question: Question, answers: string, harm: string): Promise<Finding> {
  const { calls, due } = await countWhileAsking(transport, question);
  // The margin is for requests of others that were under way at a scrape.
  if ((due ?? REPEATS) - calls > REPEATS / 2) return fault(`the API server caches ${answers}, so ${harm}`, CURE);
  if (due === undefined && (await countWhileAsking(transport, NEVER_REACHES_A_WEBHOOK)).calls > REPEATS / 8) {
    return unchecked(`${answers}: the webhook has no match conditions, and is too busy to tell whose calls it gets`);
  }
  return ok(`the API server does not cache ${answers}`);
}

async function countWhileAsking(transport: Transport, { attributes, ...user }: Question): Promise<Counts> {
  const body = { spec: { ...user, resourceAttributes: attributes } };
  const { rise, webhooks } = await observe(transport, async () => {
    for (let sent = 0; sent < REPEATS; sent++) {
      await transport.exchange({ method: 'POST', path: pathOf(SUBJECT_ACCESS_REVIEWS), body }, text);
    }
  });
  const reviews = rise('apiserver_request_total', `resource="${SUBJECT_ACCESS_REVIEWS.plural}"`);
  // The last review may be counted a moment after its answer.
  if (rise('process_start_time_seconds') !== 0 || reviews < REPEATS - 1) {
    throw new Error("the doctor's calls reach several API servers; use a kubeconfig that names one");
  }
  const webhook = webhookLabel(webhooks);
  const tried = rise(MATCHES_TRIED, webhook);
  return { calls: rise(WEBHOOK_CALLS, webhook), due: tried > 0 ? tried - rise(MATCHES_FAILED, webhook) : undefined };
}

function webhookLabel(labels: readonly string[]): string {
  const own = `name="${INSTALLATION_NAME}"`;
  const [first] = labels;
  if (labels.includes(own)) return own;
  if (first === undefined) throw new Error(`the API server does not report ${WEBHOOK_CALLS}`);
  if (labels.length > 1) throw new Error(`the API server has several webhooks, and none is named ${INSTALLATION_NAME}`);
  return first;
}
