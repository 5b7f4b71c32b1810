import type { Vertex } from '../graph/vertex.js';
import { explain, type Explanation } from '../inquiry/explain.js';
import { agentVertex, type Fleet } from '../inquiry/fleet.js';
import { describeRequest, parseCaller, parseQuestion, type Question } from '../inquiry/question.js';
import { whoCan, type AdmittedAgent, type WhoCan } from '../inquiry/who-can.js';
import { requestedVertex } from '../policy/rule-table.js';
import { given } from './params.js';
import { MOST_PATHS, Sketch, type Picture } from './picture.js';

/** An answer, its request in words, and its paths lit up where it has any. */
export type Illustrated<Answer> = Answer & { readonly asked: string; readonly picture: Picture | undefined };

export function explanation(fleet: Fleet, params: URLSearchParams): Promise<Illustrated<Explanation>> {
  const asGroup = given(params, 'groups')?.split(/\s*,\s*/);
  const caller = parseCaller(fleet.profile, { agent: given(params, 'agent'), as: given(params, 'as'), asGroup });
  return illustrated(fleet, explain(fleet, caller, questionOf(fleet, params)));
}

export async function illustrated(fleet: Fleet, answer: Explanation): Promise<Illustrated<Explanation>> {
  const { decision, agent = '', rule, path, request } = answer;
  const picture = await pictureOf(fleet, request, decision === 'allow' ? [{ name: agent, rule, path }] : []);
  return { ...answer, asked: describeRequest(answer.request), picture };
}

export async function admitted(fleet: Fleet, params: URLSearchParams): Promise<Illustrated<WhoCan>> {
  const answer = await whoCan(fleet, questionOf(fleet, params));
  const picture = await pictureOf(fleet, answer.request, answer.agents);
  return { ...answer, asked: describeRequest(answer.request), picture };
}

function questionOf({ profile }: Fleet, params: URLSearchParams): Question {
  return parseQuestion(profile, {
    verb: given(params, 'verb') ?? '',
    target: given(params, 'resource') ?? '',
    namespace: given(params, 'namespace'),
    subresource: given(params, 'subresource'),
    selector: given(params, 'selector'),
    fieldSelector: given(params, 'fieldSelector'),
  });
}

async function pictureOf(
  fleet: Fleet,
  asked: Question['attributes'],
  allowed: readonly Pick<AdmittedAgent, 'name' | 'rule' | 'path'>[],
): Promise<Picture | undefined> {
  if (!('resource' in asked)) return undefined;
  const resource = fleet.profile.rules.find(
    ({ resource }) => resource.plural === asked.resource && resource.group === asked.group,
  )?.resource;
  const object = resource && asked.name !== '' ? requestedVertex(resource, asked) : undefined;
  const start = (allowed.find(({ path }) => path.length > 0)?.path[0]?.from as Vertex | undefined) ?? object;
  if (!start || (allowed.length === 0 && !fleet.authorizer.landscape.graph.has(start))) return undefined;
  const sketch = new Sketch(fleet, start);
  for (const { name, rule, path } of allowed.slice(0, MOST_PATHS)) {
    if (path.length > 0) sketch.trace(path, 'lit');
    else if (object) sketch.trace([{ from: object, to: agentVertex(fleet, name), field: rule }], 'rule');
  }
  const picture = (await sketch.spread('out', Infinity)).picture();
  return { ...picture, partial: picture.partial || allowed.length > MOST_PATHS };
}
