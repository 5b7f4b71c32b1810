import type { InformerStatus } from '../../kube/informer.js';
import type { Status } from '../graph-answers.js';
import { ask, badge, card, element, failure, heading, muted, number, paragraph, table, type Child } from './dom.js';

const REFRESH_MS = 2_000;

export function statusView(first: Status): Child[] {
  if (first.informers.length === 0) {
    return [heading('Freshness'), paragraph('The objects were read from files at the start, and do not change.')];
  }
  const live = element('div', {}, informerTable(first));
  setInterval(() => {
    void ask<Status>('status')
      .then(informerTable, failure)
      .then((content) => live.replaceChildren(content));
  }, REFRESH_MS);
  return [
    heading('Freshness'),
    muted(
      'Age is the time since a kind was last confirmed against the hub. While one is stale, nothing that can rest on it is decided.',
    ),
    live,
  ];
}

function informerTable({ informers }: Status): HTMLElement {
  const rows = informers.map((informer) => [
    informer.resource,
    stateOf(informer),
    number(informer.objects),
    informer.ageSeconds === undefined ? 'never listed' : `${number(Math.round(informer.ageSeconds))} s`,
    number(informer.failures),
    informer.lastError,
  ]);
  return card('', table(['Resource', 'State', 'Objects', 'Age', 'Failures', 'Last error'], rows));
}

function stateOf({ fresh, installed, ageSeconds }: InformerStatus): HTMLElement {
  if (!fresh) return badge(ageSeconds === undefined ? 'not synced' : 'stale', 'no');
  return installed ? badge('fresh', 'yes') : badge('not installed', 'warn');
}
