import type { AdmissionWebhook } from '../../admission/rules.js';
import { distinguishedName, generateKeys, P256 } from '../../certificates/authority.js';
import { CLIENT_SIGNER, CLIENT_USAGES } from '../../certificates/signing-requests.js';
import { x509 } from '../../certificates/x509.js';
import { KubeClient } from '../../kube/client.js';
import type { Credentials } from '../../kube/credentials.js';
import { messageOf } from '../../kube/errors.js';
import type { ApiResource } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { isAllowed, type UserInfo } from '../../kube/reviews.js';
import { fault, ok, type Examination, type Finding } from './examination.js';
import { agentsToAskAs, PROBE } from './probes.js';

const { group, plural } = CERTIFICATE_SIGNING_REQUESTS;

/**
 * In a dry run, an agent asks for a certificate in a name that is not its own, which the webhook must refuse.
 * Undefined if the webhook does not judge such requests. `names` are those under which it is registered.
 */
export async function tryAdmission(
  examination: Examination,
  webhook: AdmissionWebhook,
  names: readonly string[],
): Promise<Finding | undefined> {
  const isJudged = webhook.rules.some(
    ({ resource, operations }) => resource.plural === plural && operations.includes('CREATE'),
  );
  if (!isJudged) return undefined;

  const refusal = await refusalOf(examination.credentials, await whoMayAsk(examination));
  const says = (words: (name: string) => string): boolean => names.some((name) => refusal?.includes(words(name)));
  if (refusal === undefined) {
    return fault(
      `${webhook.name} is registered, but lets an agent ask for a certificate in a foreign name`,
      'apply the registration.yaml of seedgate init, whose match conditions cover every agent, and compare --profile',
    );
  }
  if (says((name) => `failed calling webhook "${name}"`)) {
    return fault(
      `the API server cannot call ${webhook.name}: ${refusal}`,
      'start seedgate serve, start kube-apiserver with the --admission-control-config-file of seedgate init, ' +
        'and apply the registration.yaml of the same folder',
    );
  }
  if (!says((name) => `admission webhook "${name}" denied`)) throw new Error(refusal);
  return ok(`${webhook.name} is registered for all that it judges, and refused a dry run as it should`);
}

async function whoMayAsk(examination: Examination): Promise<UserInfo> {
  for await (const agent of agentsToAskAs(examination)) {
    const user = examination.profile.identity.userOf(agent);
    if (await isAllowed(examination.client, user, { verb: 'create', group, resource: plural })) return user;
  }
  throw new Error(`found no agent that may create ${plural}`);
}

async function refusalOf(credentials: Credentials, agent: UserInfo): Promise<string | undefined> {
  const parts = { name: distinguishedName({ commonName: PROBE }), keys: await generateKeys(), signingAlgorithm: P256 };
  const request = btoa((await x509.Pkcs10CertificateRequestGenerator.create(parts)).toString('pem'));
  const body = {
    metadata: { generateName: `${PROBE}-` },
    spec: { request, signerName: CLIENT_SIGNER, usages: CLIENT_USAGES },
  };
  return dryRunRefusal(credentials, agent, CERTIFICATE_SIGNING_REQUESTS, body);
}

/** Why the user cannot create the object, in the namespace default if it needs one. Undefined if they can. */
export async function dryRunRefusal(
  credentials: Credentials,
  user: UserInfo,
  resource: ApiResource,
  body: object,
): Promise<string | undefined> {
  const client = new KubeClient(impersonating(credentials, user));
  try {
    await client.create(resource, { namespace: 'default' }, body, { query: { dryRun: 'All' } });
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    client.close();
  }
}

function impersonating(credentials: Credentials, { user, groups, extra = {} }: UserInfo): Credentials {
  return {
    server: credentials.server,
    async requestOptions() {
      const options = await credentials.requestOptions();
      const headers = Object.assign({}, options.headers, {
        'Impersonate-User': user,
        'Impersonate-Group': [...groups],
        ...Object.fromEntries(
          Object.entries(extra).map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, [...values]]),
        ),
      });
      return { ...options, headers };
    },
  };
}
