import { KubeClient } from '../../kube/client.js';
import type { Credentials } from '../../kube/credentials.js';
import { messageOf } from '../../kube/errors.js';
import type { UserInfo } from '../../kube/reviews.js';
import type { CallOptions } from '../../kube/transport.js';

/** Sends a write in a user's name, without storing it. Undefined if it passes, and otherwise why it did not. */
export async function dryRun(
  credentials: Credentials,
  user: UserInfo,
  write: (client: KubeClient, options: CallOptions) => Promise<unknown>,
): Promise<string | undefined> {
  const client = new KubeClient(impersonating(credentials, user));
  try {
    await write(client, { query: { dryRun: 'All' } });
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
