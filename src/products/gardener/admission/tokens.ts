import {
  resultOf,
  type AdmissionResult,
  type AdmissionRule,
  type ReviewContext,
} from '../../../core/admission/rules.js';
import type { Fields } from '../../../core/populator/fields.js';
import { valueAt } from '../../../util/json.js';
import { after } from '../names.js';
import type { Deployer } from './bootstrap.js';
import { invalid } from './judging.js';

/** A kind of object for which bootstrap tokens are made. */
export interface TokenPurpose {
  /** The words for the kind in a token's description. */
  readonly marker: string;
  /** Whether such an object chooses between a token and a ServiceAccount. */
  readonly hasBootstrapMode: boolean;
  mayBootstrap(review: ReviewContext, deployer: Deployer): Promise<AdmissionResult>;
}

export type PurposeFinder = (description: string) => TokenPurpose | undefined;

/** What a token's description says that it is for. */
export interface TokenClaim {
  readonly purpose: TokenPurpose;
  readonly deployer: Deployer;
  /** Whether a message may repeat the deployer's name. It comes from Secret data, so only if it has the usual form. */
  readonly isQuotable: boolean;
}

const TOKEN_TYPE = 'bootstrap.kubernetes.io/token';

export function dataOf(secret: Fields, key: string): string {
  return Buffer.from(secret.text(`data[${key}]`) ?? '', 'base64').toString();
}

export function claimOf(secret: Fields, purposeOf: PurposeFinder): TokenClaim | undefined {
  const description = dataOf(secret, 'description').replace(/\.$/, '');
  const purpose = purposeOf(description);
  if (!purpose) return undefined;
  const names = after(`A bootstrap token for the Gardenlet for ${purpose.marker} `, description);
  const [first = '', second] = (names ?? description).split('/');
  const deployer = second === undefined ? { namespace: '', name: first } : { namespace: first, name: second };
  return { purpose, deployer, isQuotable: /^[-a-z0-9]{1,63}\/[-a-z0-9]{1,63}$/.test(names ?? '') };
}

export function tokenCheck(purposeOf: PurposeFinder): AdmissionRule['judge'] {
  return async (review) => {
    const problem = formalRefusal(review);
    if (problem) return problem;
    const claim = claimOf(review.object, purposeOf);
    if (!claim) return { code: 400, message: 'unknown kind "" found in bootstrap token secret description' };
    const refusal = await resultOf(() => claim.purpose.mayBootstrap(review, claim.deployer), review);
    if (!refusal || claim.isQuotable) return refusal;
    return { code: refusal.code, message: "the token's description names nothing that this seed may bootstrap" };
  };
}

function formalRefusal({ object, request }: ReviewContext): AdmissionResult {
  const type = object.text('type') ?? '';
  if (type !== TOKEN_TYPE) return invalid(`unexpected secret type: ${JSON.stringify(type)}`);
  const unset = ['usage-bootstrap-authentication', 'usage-bootstrap-signing'].find(
    (key) => dataOf(object, key) !== 'true',
  );
  if (unset) return invalid(`"${unset}" must be set to 'true'`);
  const hasGroups = valueAt(request.object, 'data', 'auth-extra-groups') !== undefined;
  return hasGroups ? invalid('"auth-extra-groups" must not be set') : undefined;
}
