import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { settingsOf } from '../../src/audit/graph-log/settings.js';
import { GraphLog } from '../../src/audit/graph-log/writer.js';
import { Store } from '../../src/kube/informer/store.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import { QUARANTINES } from '../../src/quarantine/record.js';
import { Runtime } from '../../src/sources/runtime.js';
import { openLogTarget } from '../../src/util/log-target.js';
import { Offline, storeFor } from './offline.js';
import { scratchFolder } from './processes.js';

/** An authorizer in this process that writes a graph log, as `serve` does. */
export class Journaled extends Offline {
  readonly files = [join(scratchFolder(), 'graph.jsonl')];
  readonly graphLog: GraphLog;

  constructor(profile, objects = [], options = {}) {
    super(profile);
    const { authorizer, populator, quarantines } = this;
    this.graphLog = new GraphLog({
      open: () => openLogTarget(this.files[0]),
      authorizer,
      quarantines,
      settings: settingsOf(this.profile, 'audit'),
      log: pino({ level: 'silent' }),
      now: () => this.now,
      ...options,
    });
    for (const kind of [...this.profile.watched, QUARANTINES]) {
      const logging = this.graphLog.handlerFor(kind);
      const store =
        kind === QUARANTINES
          ? new Store({ transform: (object) => object, handlers: [logging, quarantines] })
          : storeFor(kind, populator, [logging, populator.handlerFor(kind)]);
      this.stores.set(`${apiVersionOf(kind.resource)} ${kind.resource.kind}`, store);
    }
    this.apply(...objects).graphLog.follow(() => true);
  }

  /** Lets the seconds go by. */
  pass(seconds: number): this {
    for (let second = 0; second < seconds; second++) {
      this.now += 1_000;
      this.graphLog.tick();
    }
    return this;
  }

  async rotate(): Promise<void> {
    this.files.push(`${this.files[0]}.${this.files.length}`);
    renameSync(this.files[0], this.files.at(-1));
    await this.graphLog.reopen();
  }
}

/** The runtime of a time or a span, and what was said on the way. */
export async function pastRuntime(profile, files: string[], from: number, to = from, hardening = 'audit') {
  const warnings: string[] = [];
  const ignore = () => undefined;
  const reporter = { malformed: ignore, progress: ignore, info: ignore, warn: (_, text) => warnings.push(text) };
  const runtime = await Runtime.open(profile, { hardening, history: { files, span: { from, to } } }, reporter);
  await runtime.read();
  return Object.assign(runtime, { warnings });
}
