import type { Profile } from '../profile/profile.js';
import type { KubeClient } from '../kube/client/client.js';
import type { Credentials } from '../kube/client/credentials.js';

/** All that it takes to put probes to a hub. */
export interface Connection {
  readonly profile: Profile;
  readonly credentials: Credentials;
  readonly client: KubeClient;
}
