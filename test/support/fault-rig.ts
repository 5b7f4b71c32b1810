import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { servePermissions } from '../../src/install/permissions.js';
import { profileNamed } from '../../src/products/index.js';
import { gardenlet, onSecret, secretBinding, shoot } from './gardener.js';
import { Hub, type HubOptions } from './hub.js';
import { eventually } from './processes.js';
import { Server } from './server.js';

const PROFILE = profileNamed('gardener-1.71');

/** A hub, and a seedgate that follows it with a short staleness limit. Each Shoot has a Secret of its own name. */
export class FaultRig {
  readonly permissions = servePermissions(PROFILE);
  hub: Hub;
  server: Server;
  stalenessSeconds: number;

  static async start(options?: HubOptions): Promise<FaultRig> {
    const rig = new FaultRig();
    rig.hub = await Hub.start(options);
    await rig.hub.install(PROFILE.watched.map(({ resource }) => resource));
    await rig.hub.grant('seedgate', rig.permissions);
    return rig;
  }

  async serve(kubeconfig: string, stalenessSeconds = 4, ...flags: string[]): Promise<Server> {
    await this.server?.stop();
    this.stalenessSeconds = stalenessSeconds;
    this.server = await Server.prepare();
    return this.server.start([
      `--profile=${PROFILE.name}`,
      `--kubeconfig=${kubeconfig}`,
      `--max-staleness=${stalenessSeconds}s`,
      ...flags,
    ]);
  }

  /** A second seedgate on the same hub. */
  async another(kubeconfig: string): Promise<FaultRig> {
    const other = Object.assign(new FaultRig(), { hub: this.hub });
    await other.serve(kubeconfig);
    return other;
  }

  place(name: string, seedName: string): Promise<void> {
    return eventually(() => this.hub.apply(secretBinding(name), shoot(name, seedName)));
  }

  read(seedName: string, name: string) {
    return this.server.ask(gardenlet(seedName), onSecret('get', name));
  }

  settlesOn(verdict: string, seedName: string, name: string): Promise<unknown> {
    return eventually(async () => expect(await this.read(seedName, name)).to.equal(verdict), 90_000);
  }

  /** Places a Shoot, and waits until seedgate knows. */
  async grant(name: string, seedName: string): Promise<void> {
    await this.place(name, seedName);
    await this.settlesOn('allow', seedName, name);
  }

  outlastLimit(): Promise<void> {
    return sleep(this.stalenessSeconds * 1000 + 50);
  }

  async stop(): Promise<void> {
    await Promise.all([this.server?.stop(), this.hub.stop()]);
  }
}
