import { pino } from 'pino';
import { linesOfFile } from '../../src/audit/log-lines.js';
import { servePage } from '../../src/ui/server.js';
import type { Offline } from './offline.js';

/** The page's server in this process, on a free port. */
export function pageOf(fleet: Offline, logs: string[] = [], informers = () => [], dropped = 0) {
  const decisions = { text: 'From the test.', dropped: () => dropped, logs: () => logs.map(linesOfFile) };
  return servePage({ fleet, informers, decisions, log: pino({ level: 'silent' }) }, 0, '--port');
}
