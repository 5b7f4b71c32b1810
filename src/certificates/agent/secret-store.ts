import type { KubeClient } from '../../kube/client/client.js';
import { hasStatus } from '../../kube/client/errors.js';
import type { KubeObject, ObjectName } from '../../kube/objects.js';
import { SECRETS } from '../../kube/resources.js';
import { isRecord } from '../../util/json.js';
import { StoreConflict, type CredentialStore, type StoredCredentials, type StoredData } from './stored.js';

/** Credentials in a Secret. Its other keys, labels and annotations are left as they are. */
export class SecretStore implements CredentialStore {
  readonly description: string;

  constructor(
    private readonly client: KubeClient,
    private readonly name: Required<ObjectName>,
  ) {
    this.description = `the Secret ${name.namespace}/${name.name}`;
  }

  async read(): Promise<StoredCredentials> {
    const secret = await this.client.get(SECRETS, this.name);
    const decoded = Object.entries(encodedData(secret)).map(
      ([key, value]) => [key, Buffer.from(String(value), 'base64').toString()] as const,
    );
    return { data: Object.fromEntries(decoded), write: (changes) => this.write(secret, changes) };
  }

  private async write(secret: KubeObject | undefined, changes: StoredData): Promise<void> {
    const data = { ...encodedData(secret) };
    for (const [key, value] of Object.entries(changes)) {
      data[key] = value === undefined ? undefined : Buffer.from(value).toString('base64');
    }
    try {
      if (secret) await this.client.replace(SECRETS, this.name, { ...secret, data });
      else await this.client.create(SECRETS, { namespace: this.name.namespace }, { metadata: this.name, data });
    } catch (error) {
      if (hasStatus(error, 409)) throw new StoreConflict(`${this.description} was changed by somebody else`);
      throw error;
    }
  }
}

function encodedData(secret: KubeObject | undefined): Record<string, unknown> {
  return isRecord(secret?.data) ? secret.data : {};
}
