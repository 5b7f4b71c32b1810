import { qualifiedResource } from '../../kube/objects.js';
import { abridged, fault, ok, unchecked, wayPast, type Check, type Examination, type Finding } from './examination.js';
import { isAllowedByRbac, PROBE, questionsWith, refusedQuestions, review } from './probes.js';

/** The API server passes a webhook's reasons on, so an agent's refusals show who answers, and by which rules. */
export const checkWebhook: Check = async (examination) => {
  const { client, profile } = examination;
  let recognized = 0;
  const strange: { resource: string; reason: string }[] = [];
  for (const { question, reason } of refusedQuestions(profile)) {
    const answer = await review(client, question);
    if (answer.allowed) continue;
    if (answer.reason.split('\n').includes(reason)) {
      recognized++;
    } else if (answer.failure) {
      const cure = 'start seedgate serve, and compare its address and certificates with those of seedgate init';
      return [fault(`the API server's call to a webhook fails: ${answer.failure}`, cure)];
    } else {
      const { resource = '', group = '' } = question.attributes;
      const said = answer.reason.split('\n').filter((line) => !line.startsWith('RBAC:'));
      strange.push({ resource: qualifiedResource(resource, group), reason: said.join(' ') });
    }
  }

  if (strange.length === 0 && recognized === 0) {
    return [
      wayPast(
        examination,
        `the made-up agent ${PROBE} is allowed even a made-up verb, so seedgate's authorizer confines nothing`,
        'take AlwaysAllow out of the authorizers, and remove the bindings that are listed under bypasses',
      ),
    ];
  }
  if (strange.length === 0) return [await checkGraph(examination)];
  if (recognized === 0 && strange.every(({ reason }) => reason === '')) {
    return [
      wayPast(
        examination,
        `no authorizer knows the agents of ${profile.name}: seedgate is not wired in, or serves another profile`,
        `start every kube-apiserver with the flags from seedgate init --profile ${profile.file ?? profile.name}`,
      ),
    ];
  }
  return [
    fault(
      `a webhook answers, but not as ${profile.name} would for ${abridged(strange.map(({ resource }) => resource))}`,
      'give seedgate serve and seedgate doctor the same --profile and --profile-option',
    ),
  ];
};

async function checkGraph({ client, profile }: Examination): Promise<Finding> {
  for (const question of questionsWith('unavailable', profile)) {
    const answer = await review(client, question);
    if (isAllowedByRbac(answer)) continue;
    const { failure } = answer;
    if (!failure) return ok(`agents' requests are answered as ${profile.name} says`);
    return fault(
      `seedgate is wired in, but cannot answer from its graph: ${failure}`,
      'read /readyz on its health port, which names each kind that is not synced',
    );
  }
  return unchecked('seedgate is wired in, but RBAC allows every request that would show whether its graph is synced');
}
