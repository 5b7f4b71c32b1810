import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { SHOOTS } from '../src/products/gardener/resources.js';
import type { Hub } from '../test/support/hub.js';
import { addressOf, seedOf, shootAt } from './landscape.js';

const CHANGES_PER_SECOND = 200;
const CHANGES_PER_WRITE = 10;

/**
 * Changes Shoots at a steady rate; every other change is a migration. They are written to etcd, from where the real
 * API server sends them to its watchers. Sent as API writes they would take the whole core that wrk needs.
 */
export class Churn {
  private changes = 0;
  private readonly agent = new Agent({ keepAlive: true });

  private constructor(
    private readonly etcdPort: number,
    private readonly shoots: { index: number; stored }[],
  ) {}

  static async prepare(hub: Hub, etcdPort: number, indexes: number[]): Promise<Churn> {
    const shoots = [];
    for (const index of indexes) shoots.push({ index, stored: await hub.admin.get(SHOOTS, addressOf(index)) });
    return new Churn(etcdPort, shoots);
  }

  async during<T>(work: () => Promise<T>): Promise<T & { changesPerSecond: number }> {
    const [startedAt, changesBefore] = [performance.now(), this.changes];
    const rate = () => ((this.changes - changesBefore) / (performance.now() - startedAt)) * 1000;
    let isDone = false;
    const result = work().finally(() => (isDone = true));
    while (!isDone) {
      if (rate() > CHANGES_PER_SECOND) await sleep(10);
      else await this.write(Array.from({ length: CHANGES_PER_WRITE }, () => this.nextChange()));
    }
    return { ...(await result), changesPerSecond: rate() };
  }

  private nextChange() {
    const change = this.changes++;
    const { index, stored } = this.shoots[change % this.shoots.length];
    const lap = Math.floor(change / this.shoots.length);
    const seedName = (change + lap) % 2 ? stored.spec.seedName : seedOf(index + 4 * (1 + (lap % 7)));
    stored.spec.seedName = seedName;
    stored.status = shootAt(index, seedName, change).status;
    const { namespace, name } = stored.metadata;
    const value = JSON.stringify({ ...stored, metadata: { ...stored.metadata, resourceVersion: undefined } });
    return { key: btoa(`/registry/${SHOOTS.group}/shoots/${namespace}/${name}`), value: btoa(value) };
  }

  // One request each: changes that shared a revision would not be what an API server writes.
  private async write(puts: object[]): Promise<void> {
    const options = { host: '127.0.0.1', port: this.etcdPort, path: '/v3/kv/put', method: 'POST', agent: this.agent };
    const put = (body: object) =>
      new Promise((resolve, reject) => {
        request(options, (response) => {
          if (response.statusCode === 200) response.resume().on('end', resolve);
          else reject(new Error(`etcd answered ${response.statusCode}`));
        })
          .on('error', reject)
          .end(JSON.stringify(body));
      });
    await Promise.all(puts.map(put));
  }
}
