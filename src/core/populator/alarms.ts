import type { EventHandler } from '../../kube/informer/store.js';
import type { KubeObject } from '../../kube/objects.js';
import { textAt } from '../../util/json.js';
import type { Vertex } from '../graph/vertex.js';
import { FailedExpression, type Alarm, type WatchedKind } from './edge-rules.js';
import { isOversized, TOO_MANY_BYTES } from './limits.js';
import { vertexOf } from './populator.js';

export interface RaisedAlarm {
  readonly alarm: Alarm;
  readonly object: Vertex;
  readonly message: string;
}

type Listener = (raised: RaisedAlarm, change: 'raised' | 'ended') => void;

/** Evaluates a profile's alarms on each object that its handlers are given, and holds those that are raised. */
export class Alarms {
  private readonly watches: AlarmWatch[] = [];

  constructor(private readonly listener: Listener = () => undefined) {}

  raised(): RaisedAlarm[] {
    return this.watches.flatMap((watch) => [...watch.raised.values()]);
  }

  handlerFor({ resource, alarms = [] }: WatchedKind): EventHandler {
    if (alarms.length === 0) return { onUpsert: () => undefined, onDelete: () => undefined };
    const watches = alarms.map((alarm) => new AlarmWatch(alarm, this.listener));
    this.watches.push(...watches);
    const firstSeen = new Map<Vertex, KubeObject>();
    const uidOf = (object?: KubeObject): string | undefined => textAt(object, 'metadata', 'uid');
    return {
      onUpsert(object) {
        const key = vertexOf(resource, object);
        const known = firstSeen.get(key);
        const oldObject = known && uidOf(known) === uidOf(object) ? known : object;
        firstSeen.set(key, oldObject);
        for (const watch of watches) watch.replace(key, { object, oldObject });
      },
      onDelete(object) {
        const key = vertexOf(resource, object);
        firstSeen.delete(key);
        for (const watch of watches) watch.replace(key, undefined);
      },
    };
  }
}

class AlarmWatch {
  readonly raised = new Map<Vertex, RaisedAlarm>();

  /** The objects whose condition holds, and those for which it failed, with the cause. */
  private readonly suspects = new Map<Vertex, string | undefined>();
  private readonly texts = new Map<Vertex, readonly string[]>();
  private readonly holders = new Map<string, readonly Vertex[]>();

  constructor(
    private readonly alarm: Alarm,
    private readonly listener: Listener,
  ) {}

  replace(key: Vertex, next: { object: KubeObject; oldObject: KubeObject } | undefined): void {
    const { alarm, suspects, texts, holders } = this;
    const before = texts.get(key) ?? [];
    suspects.delete(key);
    texts.delete(key);
    try {
      if (isOversized(next?.object)) throw new FailedExpression(TOO_MANY_BYTES);
      if (next && alarm.shares) texts.set(key, alarm.shares(next.object));
      if (next && alarm.holds(next.object, next.oldObject)) suspects.set(key, undefined);
    } catch (error) {
      if (!(error instanceof FailedExpression)) throw error;
      suspects.set(key, error.message);
    }
    const after = texts.get(key) ?? [];
    const affected = new Set([key]);
    for (const text of new Set([...before, ...after])) {
      const others = (holders.get(text) ?? []).filter((holder) => holder !== key);
      for (const other of others) affected.add(other);
      if (after.includes(text)) others.push(key);
      if (others.length > 0) holders.set(text, others);
      else holders.delete(text);
    }
    for (const object of affected) this.settle(object);
  }

  private settle(object: Vertex): void {
    const [known, message] = [this.raised.get(object), this.messageOf(object)];
    if (message === undefined) {
      this.raised.delete(object);
      if (known) this.listener(known, 'ended');
    } else if (message !== known?.message) {
      const raised = { alarm: this.alarm, object, message };
      this.raised.set(object, raised);
      this.listener(raised, 'raised');
    }
  }

  private messageOf(object: Vertex): string | undefined {
    const { text, shares } = this.alarm;
    if (!this.suspects.has(object)) return undefined;
    // A failure raises the alarm. Otherwise whoever writes the object could silence the alarm with a value that is too long.
    const failure = this.suspects.get(object);
    if (failure !== undefined) return `${object} cannot be checked: ${failure}`;
    if (!shares) return `${object} ${text}`;
    for (const shared of this.texts.get(object) ?? []) {
      const other = this.holders.get(shared)?.find((holder) => holder !== object);
      if (other) return `${object} ${text}: ${JSON.stringify(shared)}, of ${other}`;
    }
    return undefined;
  }
}
