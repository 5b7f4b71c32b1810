import { Alarms } from '../core/populator/alarms.js';
import { GraphPopulator } from '../core/populator/populator.js';
import { Store } from '../kube/informer/store.js';
import { fault, limit, orElseOk, type Check } from './check.js';

export const checkAlarms: Check = async ({ client, profile }) => {
  const kinds = profile.watched.filter((kind) => kind.alarms);
  if (kinds.length === 0) return [];
  const [alarms, populator] = [new Alarms(), new GraphPopulator()];
  for (const kind of kinds) {
    const store = new Store({
      transform: (object) => populator.trim(kind, object),
      handlers: [alarms.handlerFor(kind)],
    });
    for (const object of await client.list(kind.resource)) store.update(object);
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
