import { qualifiedResource } from '../../kube/objects.js';
import { Transport } from '../../kube/transport.js';
import { INSTALLATION_NAME } from '../api-server-files.js';
import { abridged, limit, ok, wayPast, type Check, type Examination, type Finding } from './examination.js';
import { observe, WEBHOOK_CALLS } from './metrics.js';
import { grantedQuestions, isAllowedByRbac, refusedQuestions, review } from './probes.js';

const CURE =
  "take it out of kube-apiserver's authorizers, or keep it from agents with a match condition; " +
  'where it has to stay, as under gardener-operator, --confine-writes enforce confines all but reads';

/** One allow is enough, so any other authorizer that is asked about agents undoes what seedgate confines. */
export const checkAuthorizers: Check = async (examination) => {
  const { client, profile } = examination;
  const allowed = new Set<string>();
  let ownAnswers = 0;
  let otherWords: string | undefined;
  for (const question of [...refusedQuestions(profile).map((one) => one.question), ...grantedQuestions(profile)]) {
    const answer = await review(client, question);
    const { verb, resource, group } = question.attributes;
    if (answer.failure && ownAnswers === 0) return [];
    if (answer.own !== undefined) ownAnswers++;
    else if (answer.allowed && !isAllowedByRbac(answer)) allowed.add(`${verb} ${qualifiedResource(resource, group)}`);
    if (!answer.allowed) otherWords ??= answer.others[0];
  }
  // The check of the webhook has said that seedgate is not asked.
  if (ownAnswers === 0) return [];
  if (allowed.size === 0 && otherWords === undefined) return [await silentWebhooks(examination)];

  const sign = allowed.size > 0 ? `allows them ${abridged([...allowed])}` : `says "${otherWords ?? ''}"`;
  const message = `an authorizer ahead of seedgate or behind it is asked about agents, and ${sign}`;
  return [wayPast(examination, message, CURE)];
};

/** One that gives no reason, and allows a made-up agent nothing, shows only in how often it is called. */
async function silentWebhooks({ client, credentials, profile }: Examination): Promise<Finding> {
  const questions = refusedQuestions(profile);
  const transport = new Transport(credentials);
  const observation = await observe(transport, async () => {
    // A name of its own keeps each question out of any cache.
    for (const { question } of questions)
      await review(client, { ...question, attributes: { ...question.attributes, name: crypto.randomUUID() } });
  }).finally(() => transport.close());
  const asked = observation.webhooks.filter((label) => observation.rise(WEBHOOK_CALLS, label) >= questions.length);
  if (asked.length < 2) return ok('no authorizer but RBAC and seedgate has a say about agents');
  const others = asked.filter((label) => label !== `name="${INSTALLATION_NAME}"`).join(', ');
  return limit(
    `another authorizer (${others}), ahead of seedgate or behind it, seems to be asked about agents; ` +
      'it allowed a made-up one nothing, but whatever it allows a real one is not confined',
  );
}
