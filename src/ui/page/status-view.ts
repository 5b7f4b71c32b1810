import type { InformerStatus } from '../../kube/informer/informer.js';
import type { Status } from '../graph-answers.js';
import { badge, card, element, heading, muted, number, paragraph, table, update, type Child } from './dom.js';

export function statusView(first: Status): Child[] {
  if (first.informers.length === 0) {
    return [heading('Freshness'), paragraph('The objects were read from files at the start, and do not change.')];
  }
  return [
    heading('Freshness'),
    muted(
      'Age is the time since a kind was last confirmed against the hub. While one is stale, nothing that can rest on it is decided.',
    ),
    informerTable(first, true),
  ];
}

export function showInformers(status: Status, isAnswering: boolean): void {
  update(informerTable(status, isAnswering));
}

function informerTable({ informers }: Status, isAnswering: boolean): HTMLElement {
  const rows = informers.map((informer) => [
    informer.resource,
    isAnswering ? stateOf(informer) : badge('unknown', 'warn'),
    number(informer.objects),
    informer.ageSeconds === undefined ? 'never listed' : `${number(Math.round(informer.ageSeconds))} s`,
    number(informer.failures),
    // Never empty, or the column would come and go.
    informer.lastError ?? 'none',
  ]);
  return element(
    'div',
    { id: 'informers' },
    card('', table(['Resource', 'State', 'Objects', 'Age', 'Failures', 'Last error'], rows)),
  );
}

function stateOf({ fresh, installed, ageSeconds }: InformerStatus): HTMLElement {
  if (!fresh) return badge(ageSeconds === undefined ? 'not synced' : 'stale', 'no');
  return installed ? badge('fresh', 'yes') : badge('not installed', 'warn');
}
