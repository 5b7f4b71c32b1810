import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LogReader } from '../../src/audit/reader/log-reader.js';
import { resourceAttributes } from '../../src/kube/reviews.js';
import { linesOfFile } from '../../src/util/log-lines.js';
import { PROJECT_ROOT } from './binaries.js';
import { gardenlet, onSecret } from './gardener.js';
import { scratchFolder } from './processes.js';

/** Never change this file: every release must read it. */
export const FORMAT_1_LOG = join(PROJECT_ROOT, 'test/fixtures/logs/format-1.jsonl');

/** Markup, a terminal escape and a mark that reverses text. */
export const AWKWARD_NAME = '<img src=x onerror=alert(1)>\u001b[2J\u009b31m\u202e';

let made = 0;

export function logRecord(changes = {}, request = onSecret('get', 'cloud')) {
  return {
    v: 1,
    time: '2025-06-01T12:00:00.000Z',
    instance: 'seedgate-0',
    profile: 'gardener-1.71',
    type: 'authorization',
    id: `id-${made++}`,
    ...gardenlet(changes.agent ?? 'aws'),
    agent: 'aws',
    request: resourceAttributes(request),
    decision: 'allow',
    rule: 'secrets/path',
    reason: '',
    path: ['Secret:garden-dev/cloud', 'Seed:aws'],
    ...changes,
  };
}

/** Objects become JSON, and strings stay as they are. */
export function asLines(entries: readonly unknown[]): string {
  return entries.map((entry) => `${typeof entry === 'string' ? entry : JSON.stringify(entry)}\n`).join('');
}

export function fileWith(content: string | Buffer, name = 'decisions.jsonl'): string {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

export async function readLog(...files: string[]) {
  const reader = new LogReader();
  const records = [];
  for await (const batch of reader.read(files.map(linesOfFile))) records.push(...batch);
  return { records, reader, health: reader.health };
}
