import type { Vertex } from '../graph/vertex.js';
import type { KubeObject } from '../kube/objects.js';
import { keyOf as objectKeyOf, Mirror, type MirrorHandlers } from '../kube/mirror.js';
import { keyOf, type Landscape } from '../policy/landscape.js';
import { QUARANTINES } from '../policy/quarantines.js';
import type { WatchedKind } from '../policy/relations.js';
import { NO_DOUBTS, type Doubts } from '../policy/reliance.js';
import type { Settings } from './entries.js';
import { readRecordings, type Recording } from './recordings.js';
import { differences, loggedName } from './settings.js';
import { describeSpans, joined, overlap, without, type Span } from './spans.js';

/** A stretch of time in which the graph of one replica stayed as it is. */
export interface Moment extends Span {
  /** Whether more may differ from the moment before than some edges and this object. */
  readonly isAnew: boolean;
  readonly object?: Vertex | undefined;
}

interface State {
  readonly objects: ReadonlyMap<string, ReadonlyMap<string, KubeObject>>;
  readonly doubts: Doubts;
}

/** Puts what graph logs hold back into a landscape, whose clock it is. */
export class Past {
  now = 0;

  private readonly mirrors = new Map<string, { readonly kind: WatchedKind; readonly mirror: Mirror }>();

  private constructor(
    readonly span: Span,
    private readonly recordings: readonly Recording[],
    private readonly warn: (message: string) => void,
  ) {}

  /** Throws if the files cover none of the span. One without an end runs as far as they do. */
  static async read(
    files: readonly string[],
    asked: Span,
    settings: Settings,
    warn: (message: string) => void,
  ): Promise<Past> {
    const all = await readRecordings(files, asked, warn);
    const covered = joined(all);
    const [first, last] = [covered[0], covered.at(-1)];
    if (!first || !last)
      throw new Error(`there is no whole graph in ${files.join(', ')}; serve --graph-log writes one`);
    const span = {
      from: Number.isFinite(asked.from) ? asked.from : Math.min(first.from, asked.to),
      to: Number.isFinite(asked.to) ? asked.to : Math.max(last.to, asked.from),
    };
    const recordings = all.filter((recording) => overlap(recording, span).length > 0);
    for (const difference of new Set(recordings.flatMap((one) => differences(one.settings, settings))))
      warn(difference);
    if (recordings.length > 0) return new Past(span, recordings, warn);
    throw new Error(`the graph log does not cover ${describeSpans([span])}; it covers ${describeSpans(covered)}`);
  }

  /** When no server wrote. */
  get gaps(): Span[] {
    return without(this.span, this.recordings);
  }

  /** When servers wrote, but none could vouch for its graph. */
  get stale(): Span[] {
    return without(this.span, [...this.gaps, ...this.recordings.flatMap(({ fresh }) => fresh)]);
  }

  get instances(): string[] {
    return [...new Set(this.recordings.map(({ instance }) => instance))];
  }

  /** Sets the landscape to the start of the span, as the replica with the fewest doubts had it, and returns those. */
  async enter(kinds: readonly WatchedKind[], intake: (kind: WatchedKind) => MirrorHandlers): Promise<Doubts> {
    for (const kind of [...kinds, QUARANTINES])
      this.mirrors.set(loggedName(kind), { kind, mirror: new Mirror(intake(kind)) });
    const { from: time, to } = this.span;
    // Over a span, stale spells are told of, and what the graph held in them counts as in reach.
    if (time < to) return NO_DOUBTS;

    const isStale = ({ fresh }: Recording): boolean => without(this.span, fresh).length > 0;
    const usable = this.stale.length > 0 ? this.recordings : this.recordings.filter((one) => !isStale(one));
    const [best, ...others] = usable
      .map((recording) => ({ recording, ...stateOf(recording, time) }))
      .sort((a, b) => a.doubts.size - b.doubts.size || lastChange(b.recording, time) - lastChange(a.recording, time));
    if (!best) return NO_DOUBTS;
    if (this.stale.length > 0) this.warn('the graph was stale at that time, and may have differed from the hub');
    for (const other of others.filter((one) => !isSame(one, best))) {
      this.warn(
        `replicas differed at that time: this is by ${best.recording.file}, and not by ${other.recording.file}`,
      );
    }
    await this.load(best, time);
    return best.doubts;
  }

  /** Takes the landscape through the span, once for each replica. A stale graph counts only where there is no other. */
  async *moments(landscape: Landscape): AsyncGenerator<Moment> {
    const { stale } = this;
    for (const recording of this.recordings) {
      const stretches = joined([...recording.fresh, ...stale.flatMap((spell) => overlap(spell, recording))]);
      for (const { from, to } of stretches.flatMap((stretch) => overlap(stretch, this.span))) {
        await this.load(stateOf(recording, from), from);
        let cause: Omit<Moment, keyof Span> = { isAnew: true };
        const changes = recording.changes.filter(({ time }) => time > from && time <= to);
        for (const { time, change } of [...changes, { time: to, change: undefined }]) {
          if (change && !('object' in change)) continue;
          do {
            landscape.catchUpWithClock();
            const next = Math.min(time, landscape.steadyUntil + 1);
            yield { ...cause, from: this.now, to: next };
            [this.now, cause] = [next, { isAnew: false }];
          } while (this.now < time || this.now > landscape.steadyUntil);
          const into = change && this.mirrors.get(change.kind);
          if (!into) continue;
          into.mirror[change.type === 'put' ? 'update' : 'delete'](change.object);
          cause = { isAnew: into.kind === QUARANTINES, object: keyOf(into.kind.resource, change.object) };
        }
      }
    }
  }

  private async load({ objects }: State, time: number): Promise<void> {
    this.now = time;
    for (const [kind, { mirror }] of this.mirrors) {
      await mirror.replace((visit) => {
        objects.get(kind)?.forEach((object) => visit(object));
        return Promise.resolve('');
      });
    }
  }
}

function stateOf({ changes }: Recording, at: number): State {
  const objects = new Map<string, Map<string, KubeObject>>();
  let doubts = NO_DOUBTS;
  for (const { time, change } of changes) {
    if (time > at) break;
    if (change.type === 'doubts') doubts = new Map(Object.entries(change.doubts));
    else {
      const ofKind = objects.get(change.kind) ?? new Map<string, KubeObject>();
      objects.set(change.kind, ofKind);
      if (change.type === 'put') ofKind.set(objectKeyOf(change.object), change.object);
      else ofKind.delete(objectKeyOf(change.object));
    }
  }
  return { objects, doubts };
}

function lastChange({ from, changes }: Recording, at: number): number {
  return changes.findLast(({ time, change }) => time > from && time <= at && 'object' in change)?.time ?? 0;
}

/** The reader has made equal objects one. */
function isSame(a: State, b: State): boolean {
  const [ours, theirs] = [a, b].map(({ objects }) => [...objects.values()].flatMap((ofKind) => [...ofKind.values()]));
  return ours?.length === theirs?.length && new Set([ours, theirs].flat()).size === new Set(ours).size;
}
