import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './processes.js';
import { jsonLines } from './seedgate.js';

/** An audit log by these rules of a policy. Pass `flags` to the hub. */
export function auditLog(...rules: object[]) {
  const folder = scratchFolder();
  const [policy, log] = [join(folder, 'policy.json'), join(folder, 'audit.jsonl')];
  writeFileSync(policy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  return { log, flags: [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`] };
}

/** The API server's own record of what some users ask of it. */
export function hubAudit(...users: string[]) {
  const { log, flags } = auditLog({ level: 'Metadata', users, omitStages: ['ResponseStarted', 'ResponseComplete'] });
  const events = () => jsonLines(readFileSync(log, 'utf8'));
  return {
    flags,
    /** The calls that arrive during the work, as `verb resource/name`, without the informers' watches and probes. */
    async callsDuring(work: () => Promise<unknown>): Promise<string[]> {
      const earlier = events().length;
      await work();
      return events()
        .slice(earlier)
        .filter(({ verb, requestURI }) => verb !== 'watch' && !/limit=1(&|$)|resourceVersion=/.test(requestURI))
        .map(({ verb, objectRef }) => `${verb} ${objectRef?.resource ?? 'discovery'}/${objectRef?.name ?? ''}`);
    },
  };
}
