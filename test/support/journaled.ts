import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { openLogTarget } from '../../src/audit/log-target.js';
import { Feed } from '../../src/fleet/feed.js';
import { GraphLog } from '../../src/history/graph-log.js';
import { settingsOf } from '../../src/history/settings.js';
import { Mirror } from '../../src/kube/mirror.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import { QUARANTINES } from '../../src/policy/quarantines.js';
import { Offline } from './offline.js';
import { scratchFolder } from './processes.js';

/** An authorizer in this process that writes a graph log, as `serve` does. */
export class Journaled extends Offline {
  readonly files = [join(scratchFolder(), 'graph.jsonl')];
  readonly graphLog: GraphLog;

  constructor(profile, objects = [], options = {}) {
    super(profile);
    const { authorizer, landscape } = this;
    this.graphLog = new GraphLog({
      open: () => openLogTarget(this.files[0]),
      authorizer,
      settings: settingsOf(this.profile, 'audit'),
      log: pino({ level: 'silent' }),
      now: () => this.now,
      ...options,
    });
    for (const kind of [...this.profile.watched, QUARANTINES]) {
      const intake = kind === QUARANTINES ? authorizer.quarantines.intake : landscape.intake(kind);
      const mirror = new Mirror(this.graphLog.watching(kind, intake));
      this.mirrors.set(`${apiVersionOf(kind.resource)} ${kind.resource.kind}`, mirror);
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

/** The fleet of a time or a span, and what was said on the way. */
export async function pastFleet(profile, files: string[], from: number, to = from, hardening = 'audit') {
  const warnings: string[] = [];
  const ignore = () => undefined;
  const reporter = { malformed: ignore, progress: ignore, info: ignore, warn: (_, text) => warnings.push(text) };
  const feed = await Feed.open(profile, { hardening, past: { files, span: { from, to } } }, reporter);
  await feed.read();
  return Object.assign(feed, { warnings });
}
