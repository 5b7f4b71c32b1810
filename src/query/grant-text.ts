import type { Grant } from '../core/authorizer/policy.js';

/** When a grant holds, beyond its verbs and subresources. */
export function conditionOf({ when, needs, subject }: Grant): string {
  const about = subject?.text ?? 'the object';
  const shown = { path: `${about} has a path to the agent`, absence: `the graph does not know ${about}` };
  return [when?.text, needs && shown[needs]].filter(Boolean).join(', and ') || 'always';
}
