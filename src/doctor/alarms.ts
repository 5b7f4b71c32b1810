import { Alarms } from '../core/populator/alarms.js';
import { GraphPopulator } from '../core/populator/populator.js';
import { fault, limit, orElseOk, type Check } from './check.js';

export const checkAlarms: Check = async ({ client, profile }) => {
  const kinds = profile.watched.filter((kind) => kind.alarms);
  if (kinds.length === 0) return [];
  const alarms = new Alarms();
  for (const kind of kinds) {
    const { trim, put } = alarms.watching(kind, new GraphPopulator().intake(kind));
    for (const object of await client.list(kind.resource)) {
      const kept = trim(object);
      if (kept) put(kept);
    }
  }
  return orElseOk(
    alarms.raised().map(({ alarm, message }) => {
      const words = `${alarm.id}: ${message}`;
      return alarm.quiet ? limit('alarm-raised', `${words}; ${alarm.cure}`) : fault('alarm-raised', words, alarm.cure);
    }),
    'no-alarm',
    `no ${kinds.map(({ resource }) => resource.kind).join(' or ')} shows a change that seedgate can only detect`,
  );
};
