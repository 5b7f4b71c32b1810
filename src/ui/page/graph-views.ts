import type { ReachedObject } from '../../query/access.js';
import type { AccessAnswer, ObjectAnswer, Overview, Status } from '../graph-answers.js';
import type { Paged } from '../params.js';
import { through } from './ask-view.js';
import {
  agentLink,
  ask,
  badge,
  card,
  chip,
  counted,
  element,
  heading,
  here,
  href,
  joined,
  muted,
  notice,
  number,
  objectLink,
  pager,
  paragraph,
  params,
  row,
  table,
  type Child,
} from './dom.js';
import { figure } from './drawing.js';
import { bindingParts, rankingCard } from './risk-views.js';

const REACH = '#reach';
const PRESENCES = {
  watched: 'seedgate has read this object.',
  referenced: 'seedgate knows this only from references to it. It may not exist.',
  absent: 'Nothing refers to this, so it is not in the graph.',
};

export async function fleetView(status: Status): Promise<Child[]> {
  const { agents, kinds } = await ask<Overview>('overview');
  return [
    heading('Fleet'),
    muted(
      `${counted(agents.total, 'agent')}, ${counted(status.vertices, 'object')} and ${counted(status.edges, 'edge')}`,
    ),
    status.current && rankingCard(),
    card('Agents', row(...agents.items.map((name) => chip(href('/agent', { name }), name))), pager(agents)),
    card(
      'Objects',
      row(...kinds.map(({ kind, count }) => chip(href('/search', { kind }), `${kind} `, muted(number(count))))),
    ),
  ];
}

export async function searchView(): Promise<Child[]> {
  const found = await ask<Paged<string>>('search');
  const [only] = found.items;
  if (only !== undefined && found.total === 1) location.replace(href('/object', { id: only }));
  const terms = ['q', 'kind', 'namespace', 'name'].flatMap((name) => params.get(name) || []);
  const of = params.get('of');
  return [
    heading(counted(found.total, 'object'), terms.length > 0 && muted(` for ${terms.join(' ')}`)),
    of !== null && paragraph('Next to ', objectLink(of)),
    found.total === 0
      ? paragraph('The graph holds only objects that declare an edge or are referred to.')
      : card(
          '',
          table(
            ['Object'],
            found.items.map((id) => [objectLink(id)]),
          ),
          pager(found),
        ),
  ];
}

export async function objectView({ agentKind }: Status): Promise<Child[]> {
  const { kind, namespace, name, presence, resource, actions, agents, picture } = await ask<ObjectAnswer>('object');
  if (kind === agentKind && namespace === '' && presence !== 'absent') {
    location.replace(href('/agent', { name }));
    return [];
  }
  const about = { resource: `${resource ?? ''}/${name}`, namespace };
  const questions = actions.map(({ verb, subresource }) =>
    chip(
      href('/ask', { verb, ...about, subresource }),
      `Who can ${verb} ${subresource ? `its ${subresource}` : 'it'}?`,
    ),
  );
  return [
    heading(muted(`${kind} `), namespace === '' ? name : `${namespace}/${name}`),
    muted(PRESENCES[presence]),
    resource !== undefined && actions.length === 0 && muted('No grant of this profile covers it.'),
    resource !== undefined && row(...questions, chip(href('/decisions', about), 'Decisions about it')),
    card('Neighbourhood', figure(picture)),
    card(
      `Its paths lead to ${counted(agents.total, 'agent')}`,
      table(
        ['Agent', 'Through'],
        agents.items.map(({ name, path }) => [agentLink(name), through(path)]),
      ),
      pager(agents),
    ),
  ];
}

export async function agentView({ agentKind }: Status): Promise<Child[]> {
  const { agent, presence, objects, credentials, shared, general, quarantine, rbac, notes, picture } =
    await ask<AccessAnswer>('agent');
  const tab = (only: string | undefined, text: string): HTMLElement => {
    const isCurrent = (params.get('only') ?? undefined) === only;
    return element(
      'a',
      { class: 'chip', href: here({ only, offset: undefined }) + REACH, 'aria-current': isCurrent && 'true' },
      text,
    );
  };
  const rights = general.map(({ resource, verbs, subresources, condition, hardening }) => [
    resource,
    verbs === 'any' ? verbs : verbs.join(', '),
    subresources === 'any'
      ? subresources
      : subresources.some(Boolean) && subresources.map((part) => part || 'itself').join(', '),
    condition,
    hardening && badge(hardening, 'warn'),
  ]);
  return [
    heading(muted(`${agentKind} `), agent),
    quarantine && notice(`${quarantine}. seedgate allows it nothing; below is what it would reach otherwise`, 'no'),
    presence === 'absent' &&
      notice(`There is no such ${agentKind}. Below is what an agent of this name would get`, 'no'),
    presence === 'referenced' && notice(PRESENCES.referenced),
    row(chip(href('/ask', { agent }), 'Ask as this agent'), chip(href('/decisions', { agent }), 'Its decisions')),
    presence !== 'absent' && card('Neighbourhood', figure(picture)),
    element(
      'div',
      { id: REACH.slice(1) },
      card(
        'What it can reach',
        row(
          tab(undefined, 'All'),
          tab('credentials', counted(credentials, 'credential')),
          tab('shared', `${number(shared)} shared`),
        ),
        table(['Object', 'Verbs', 'Enforce refuses', 'Shared with'], objects.items.map(reachedRow)),
        pager(objects, REACH),
      ),
    ),
    card('Beyond these objects', table(['Resource', 'Verbs', 'Subresources', 'When', 'Enforce withdraws by'], rights)),
    card('What RBAC adds', ...bindingParts(rbac)),
    ...notes.filter((note) => note !== quarantine).map((note) => notice(note)),
  ];
}

function reachedRow({ object, verbs, subresources, marked, sharedWith }: ReachedObject): Child[] {
  const parts = Object.entries(subresources).map(([part, its]) =>
    muted(its.join() === verbs.join() ? `also ${part}` : `${part}: ${its.join(', ')}`),
  );
  return [
    objectLink(object),
    joined(verbs.length > 0 ? [verbs.join(', '), ...parts] : parts, '; '),
    marked.join(', '),
    sharedWith.length > 0 && joined(sharedWith.map(agentLink), ', '),
  ];
}
