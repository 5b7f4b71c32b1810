import type { Status } from '../graph-answers.js';
import { askView } from './ask-view.js';
import { decisionsView, decisionView } from './decision-views.js';
import {
  ask,
  badge,
  element,
  failure,
  link,
  muted,
  notice,
  params,
  row,
  showFragment,
  update,
  type Child,
} from './dom.js';
import { agentView, fleetView, objectView, searchView } from './graph-views.js';
import { showInformers, statusView } from './status-view.js';

// Each view is a page load of its own, so that links, history and the keyboard work as they do anywhere.
const VIEWS: Readonly<Record<string, (status: Status) => Child[] | Promise<Child[]>>> = {
  '/search': searchView,
  '/object': objectView,
  '/agent': agentView,
  '/ask': askView,
  '/decisions': decisionsView,
  '/decision': decisionView,
  '/status': statusView,
};

const REFRESH_MS = 2_000;
const PATIENCE_MS = 5_000;

const askStatus = (): Promise<Status> => ask<Status>('status', '', AbortSignal.timeout(PATIENCE_MS));

async function content(): Promise<Child[]> {
  const status = await askStatus();
  void follow(status);
  return (VIEWS[location.pathname] ?? fleetView)(status);
}

async function follow(first: Status): Promise<never> {
  for (let [status, isAnswering] = [first, true]; ;) {
    showState(status, isAnswering);
    showInformers(status, isAnswering);
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const answer = await askStatus().catch(() => undefined);
    [status, isAnswering] = [answer ?? status, answer !== undefined];
  }
}

function showState({ profile, hardening, current, informers }: Status, isAnswering: boolean): void {
  const freshness = informers.length === 0 ? badge('files') : current ? badge('live', 'yes') : badge('stale', 'no');
  const state = link('/status', isAnswering ? freshness : badge('no answer', 'no'));
  const warning = isAnswering
    ? !current && notice('The graph is not synced or is stale: what it shows may be incomplete')
    : notice('No answer from the server: this is what it said last', 'no');
  update(element('span', { id: 'state' }, row(muted(`${profile} · hardening ${hardening}`), state)));
  update(element('div', { id: 'warning' }, warning));
}

function wireSearch(search: HTMLInputElement): void {
  search.value = params.get('q') ?? '';
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
}

for (const search of document.querySelectorAll<HTMLInputElement>('#search')) wireSearch(search);
for (const anchor of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
  if (anchor.pathname === location.pathname) anchor.setAttribute('aria-current', 'page');
}
const parts = await content().catch((error: unknown) => [failure(error)]);
const main = document.querySelector('main');
main?.replaceChildren(...parts.flatMap((part) => part || []));
main?.removeAttribute('aria-busy');
showFragment();
const title = document.querySelector('h1')?.innerText;
if (title) document.title = `${title} · seedgate`;
