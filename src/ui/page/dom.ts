import type { Paged } from '../params.js';

export type Child = Node | string | false | undefined;
export type Tone = 'yes' | 'no' | 'warn' | '';

export const params = new URLSearchParams(location.search);

// Marks that would reorder or hide the text around them.
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}]/gu;
const LONG_WORD = /\S{40}/;

export function visible(text: string): string {
  return text.replace(INVISIBLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The only way that anything gets onto the page. Strings become text nodes and are never parsed. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Readonly<Record<string, string | false | undefined>> = {},
  ...children: readonly Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (typeof value === 'string') made.setAttribute(name, value);
  for (const child of children) if (child) made.append(typeof child === 'string' ? visible(child) : child);
  return made;
}

export function href(path: string, query: Readonly<Record<string, string | undefined>>): string {
  const filled = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `${path}?${new URLSearchParams(filled).toString()}`;
}

/** This view, with some of its parameters changed. */
export function here(changes: Readonly<Record<string, string | undefined>>): string {
  return href(location.pathname, { ...Object.fromEntries(params), ...changes });
}

export function link(target: string, ...children: readonly Child[]): HTMLElement {
  return element('a', { href: target }, ...children);
}

export function objectLink(id: string): HTMLElement {
  const colon = id.indexOf(':');
  return link(href('/object', { id }), muted(`${id.slice(0, colon)} `), id.slice(colon + 1));
}

export function agentLink(name: string): HTMLElement {
  return link(href('/agent', { name }), name);
}

export function chip(target: string, ...children: readonly Child[]): HTMLElement {
  return element('a', { class: 'chip', href: target }, ...children);
}

export function muted(text: string): HTMLElement {
  return element('span', { class: 'muted' }, text);
}

export function code(text: string): HTMLElement {
  return element('code', {}, text);
}

export function badge(text: string, tone: Tone = ''): HTMLElement {
  return element('span', { class: `badge ${tone}` }, text);
}

export function verdictBadge(decision: string): HTMLElement {
  return badge(decision, decision === 'allow' ? 'yes' : decision === 'unavailable' ? 'warn' : 'no');
}

export function notice(text: string, tone: Tone = 'warn'): HTMLElement {
  return element('p', { class: `notice ${tone}`, role: tone === 'no' && 'alert' }, sentence(text));
}

export function heading(...children: readonly Child[]): HTMLElement {
  return element('h1', {}, ...children);
}

export function paragraph(...children: readonly Child[]): HTMLElement {
  return element('p', {}, ...children);
}

export function row(...children: readonly Child[]): HTMLElement {
  return element('div', { class: 'row' }, ...children);
}

export function card(title: string, ...children: readonly Child[]): HTMLElement {
  return element('section', { class: 'card' }, title && element('h2', {}, title), ...children);
}

export function joined(parts: readonly Child[], separator: string): HTMLElement {
  return element('span', {}, ...parts.flatMap((part, index) => (index === 0 ? [part] : [separator, part])));
}

/** Leaves out every column that is empty throughout, and returns nothing if there are no rows. */
export function table(head: readonly string[], rows: readonly (readonly Child[])[]): Child {
  const columns = [...head.keys()].filter((index) => rows.some((cells) => cells[index]));
  const line = (tag: 'th' | 'td', cells: readonly Child[]): HTMLElement =>
    element(
      'tr',
      {},
      ...columns.map((index) => {
        const cell = element(tag, { 'data-label': head[index] }, cells[index]);
        // Only a cell with a very long word may break inside words, so that it does not squeeze the other columns.
        if (LONG_WORD.test(cell.textContent)) cell.className = 'long';
        return cell;
      }),
    );
  const body = element('tbody', {}, ...rows.map((cells) => line('td', cells)));
  return (
    rows.length > 0 &&
    element('div', { class: 'scroll' }, element('table', {}, element('thead', {}, line('th', head)), body))
  );
}

export function pager({ items, total, offset, pageSize }: Paged<unknown>, anchor = ''): Child {
  if (items.length === total) return false;
  return row(
    muted(
      `${number(Math.min(offset + 1, total))} to ${number(Math.min(offset + pageSize, total))} of ${number(total)}`,
    ),
    offset > 0 && link(here({ offset: String(Math.max(offset - pageSize, 0)) }) + anchor, 'Previous'),
    offset + pageSize < total && link(here({ offset: String(offset + pageSize) }) + anchor, 'Next'),
  );
}

/** Patches the shown element of this id to match, so that scrolling, focus and selection are kept. */
export function update(wanted: HTMLElement): void {
  const patch = (old: Node, made: Node): void => {
    const isAlike = old.cloneNode().isEqualNode(made.cloneNode()) && old.childNodes.length === made.childNodes.length;
    if (isAlike) [...made.childNodes].forEach((child, index) => patch(old.childNodes.item(index), child));
    else old.parentNode?.replaceChild(made, old);
  };
  const shown = document.getElementById(wanted.id);
  if (shown) patch(shown, wanted);
}

/** Scrolls to the URL's fragment, which the browser looked for before the content was there. */
export function showFragment(): void {
  if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

export function number(count: number): string {
  return count.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function sentence(text: string): string {
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/** Asks the server, by default with this view's parameters. The caller names the type of the answer. */
export async function ask<Answer>(query: string, search = location.search, signal?: AbortSignal): Promise<Answer> {
  const response = await fetch(`/api/${query}${search}`, { signal });
  if (!response.ok) throw new Error((await response.text()).trim());
  return (await response.json()) as Answer;
}

export function failure(error: unknown): HTMLElement {
  return notice(`No answer: ${error instanceof Error ? error.message : String(error)}`, 'no');
}
