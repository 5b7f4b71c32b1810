import type { RbacAnswer } from '../../query/bindings.js';
import type { Ranking } from '../../query/ranking.js';
import {
  agentLink,
  ask,
  badge,
  card,
  element,
  failure,
  joined,
  muted,
  notice,
  number,
  objectLink,
  table,
  type Child,
} from './dom.js';

const MAX_NAMED = 5;

/** The ranking takes a pass over the whole graph, so it is filled in after the rest of the view is shown. */
export function rankingCard(): HTMLElement {
  const place = element('div', { 'aria-busy': 'true' }, muted('Counting credentials…'));
  void ask<Ranking>('ranking', '')
    .then(rankingParts, (error: unknown) => [failure(error)])
    .then((parts) => place.replaceWith(element('div', { id: 'ranking' }, ...parts)));
  return card('Largest risks', place);
}

function rankingParts({ agents, credentials, notes }: Ranking): Child[] {
  return [
    table(
      ['Agent', 'Credentials', 'Shared', 'RBAC also lets it read Secrets by'],
      agents.map(({ name, quarantined, credentials: count, shared, bindings }) => [
        joined([agentLink(name), quarantined && badge('quarantined', 'no')], ' '),
        number(count),
        number(shared),
        bindings.join(', '),
      ]),
    ),
    table(
      ['Shared credential', 'Agents', 'Among them'],
      credentials.map(({ object, agents: names }) => [
        objectLink(object),
        number(names.length),
        joined(names.slice(0, MAX_NAMED).map(agentLink), ', '),
      ]),
    ),
    ...[...notes, 'seedgate access --all lists them all'].map((note) => element('p', {}, muted(`Note: ${note}`))),
  ];
}

export function bindingParts({ bindings, incomplete }: RbacAnswer): Child[] {
  return [
    bindings.length > 0 && notice('RBAC allows this, whatever seedgate says'),
    table(
      ['Binding', 'Role', 'To', 'Rules'],
      bindings.map(({ kind, namespace, name, role, subjects, rules }) => [
        `${kind} ${namespace && `${namespace}/`}${name}`,
        role,
        subjects.join(', '),
        rules.join('; '),
      ]),
    ),
    incomplete && muted(`Note: ${incomplete}`),
  ];
}
