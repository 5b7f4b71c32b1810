import type { Agent, HardeningMode } from '../authorizer/policy.js';
import type { AdmissionRequest, AdmissionResult } from './rules.js';

export interface AdmissionDecision {
  /** `unavailable` refuses too: seedgate could not find out. */
  readonly verdict: 'allow' | 'deny' | 'unavailable';
  readonly agent: Agent | undefined;
  readonly rule: string;
  readonly refusal: AdmissionResult;
  /** The hardening rule that decided or, under `audit`, that would have answered otherwise. */
  readonly hardening: string | undefined;
  /** The mode of that mark, where it is not the server's hardening mode. */
  readonly mode?: HardeningMode;
}

/** One step of admission. */
export interface Validator {
  /** The path of the webhook whose requests it takes. Without one, it takes those of all. */
  readonly path?: string;
  /** Undefined leaves the request to the next validator. */
  validate(request: AdmissionRequest): AdmissionDecision | undefined | Promise<AdmissionDecision | undefined>;
}

/** The first validator with a decision settles the request. Undefined admits it unjudged, as for a caller who is no agent. */
export async function validate(
  chain: readonly Validator[],
  path: string,
  request: AdmissionRequest,
): Promise<AdmissionDecision | undefined> {
  for (const validator of chain) {
    const decision = (validator.path ?? path) === path ? await validator.validate(request) : undefined;
    if (decision) return decision;
  }
  return undefined;
}
