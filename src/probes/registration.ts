import { isDeepStrictEqual } from 'node:util';
import { CONFINE_WRITES } from '../core/admission/confine-writes.js';
import {
  EVERY_WRITE,
  REGISTRATION_NAME,
  WEBHOOK_CONFIGURATIONS,
  webhookConfiguration,
} from '../core/admission/registration.js';
import type { Profile } from '../profile/profile.js';
import type { KubeObject } from '../kube/objects.js';
import { listAt, textAt, valueAt } from '../util/json.js';
import type { Connection } from './connection.js';

/** Whether an entry has a match condition that `init` does not write, and that may so leave out some agents. */
export function hasForeignCondition(entry: unknown, profile: Profile, path: string): boolean {
  const expressionsOf = (one: unknown): unknown[] =>
    listAt(one, 'matchConditions').map((condition) => textAt(condition, 'expression'));
  const written = listAt(
    webhookConfiguration(profile, (own) => ({ service: { path: own } })),
    'webhooks',
  );
  const expected = written.filter((one) => pathOf(one) === path).flatMap(expressionsOf);
  return expressionsOf(entry).some((expression) => !expected.includes(expression));
}

/**
 * The entries that call this path, with or without a secret prefix. A product's own webhook may have the path too, so
 * those of `seedgate init` come first.
 */
export async function entriesFor({ client }: Connection, path: string): Promise<unknown[]> {
  const configurations = await client.list(WEBHOOK_CONFIGURATIONS);
  const entriesOf = (configuration: KubeObject): unknown[] =>
    listAt(configuration, 'webhooks').filter((entry) => pathOf(entry)?.endsWith(path));
  const own = configurations.filter(({ metadata }) => metadata.name === REGISTRATION_NAME).flatMap(entriesOf);
  return own.length > 0 ? own : configurations.flatMap(entriesOf);
}

function pathOf(entry: unknown): string | undefined {
  const url = textAt(entry, 'clientConfig', 'url');
  return url !== undefined && URL.canParse(url)
    ? new URL(url).pathname
    : textAt(entry, 'clientConfig', 'service', 'path');
}

/** The selectors by which an entry skips writes, apart from those that are `expected`. */
export function selectorsOf(entry: unknown, expected: readonly object[] = []): string[] {
  return ['namespaceSelector', 'objectSelector'].filter(
    (field) => ![undefined, {}, ...expected].some((selector) => isDeepStrictEqual(selector, valueAt(entry, field))),
  );
}

/** The entry that brings seedgate every write of an agent. */
export async function everyWriteEntry(connection: Connection): Promise<unknown> {
  const entries = await entriesFor(connection, CONFINE_WRITES.path);
  return entries.find(
    (one) =>
      listAt(one, 'rules').some(coversEveryWrite) &&
      selectorsOf(one).length === 0 &&
      !hasForeignCondition(one, connection.profile, CONFINE_WRITES.path),
  );
}

export function failsOpen(entry: unknown): boolean {
  return textAt(entry, 'failurePolicy') === 'Ignore';
}

function coversEveryWrite(rule: unknown): boolean {
  return (
    (textAt(rule, 'scope') ?? '*') === '*' &&
    Object.entries(EVERY_WRITE).every(([field, wanted]) => {
      const given = listAt(rule, field);
      return wanted.every((value) => given.includes(value)) || (field === 'operations' && given.includes('*'));
    })
  );
}
