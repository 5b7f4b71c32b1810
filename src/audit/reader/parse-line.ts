import { isRecord, listAt, parseJson } from '../../util/json.js';
import { LOG_FORMAT_VERSION, LOST_AT_SHUTDOWN, type LogRecord } from '../decision-log/records.js';
import { AUDIT_VERSION, eventOf, type AuditEvent } from './api-server-events.js';

export type ParsedLine =
  | { readonly is: 'record'; readonly record: LogRecord | AuditEvent }
  /** `hardening` is the mode that a server announced on this line of its operational log. */
  | { readonly is: 'other'; readonly hardening?: unknown }
  | { readonly is: 'torn' | 'newer' };

const DECISIONS: readonly unknown[] = ['allow', 'no-opinion', 'deny', 'unavailable'];
const TYPES: readonly unknown[] = ['authorization', 'admission', 'approval', 'gap'];
const ATTRIBUTES = ['group', 'version', 'resource', 'subresource', 'namespace', 'name'];
// Quotes inside JSON strings are escaped, so this text cannot occur inside a logged name.
const RECORD_START = '{"v":';
// Matches a key that only records have, even in nested quoting, and bytes that are not text.
const MAY_HIDE_A_RECORD = /"(decision|lost|auditID)\\*"\s*:|[\0\ufffd]/;
const MAX_DEPTH = 32;
// A shorter line cannot nest so deeply that printing it would overflow the stack.
const SHALLOW_LENGTH = 2_048;

/** Parses one line. A line that cannot be read but may contain a record counts as torn, and not as other text. */
export function parseLine(line: string): ParsedLine[] {
  return partsOf(line).map((part) => {
    const isTooDeep = part.is === 'record' && line.length > SHALLOW_LENGTH && !nestsWithin(part.record, MAX_DEPTH);
    return isTooDeep || (part.is === 'other' && MAY_HIDE_A_RECORD.test(line)) ? { is: 'torn' } : part;
  });
}

/** Text before the JSON is passed over, since `kubectl logs` can put a pod and a time there. */
function partsOf(line: string, isWrapped = false): ParsedLine[] {
  const start = line.indexOf('{');
  const prefix = start < 0 ? line : line.slice(0, start);
  const isTail = /":|["\]]\}\s*$|\0/.test(prefix);
  if (start < 0) return line.trim() === '' ? [] : [{ is: isTail ? 'torn' : 'other' }];

  const value = isTail ? undefined : parseJson(line.slice(start));
  // Docker's json-file driver, and most shippers, keep the line under `log`.
  if (isRecord(value) && isText(value.log) && !isWrapped && !('v' in value)) return partsOf(value.log, true);
  // The audit webhook sends its events in lists.
  if (isRecord(value) && value.kind === 'EventList' && value.apiVersion === AUDIT_VERSION)
    return listAt(value, 'items').map(classifyEvent);
  if (isRecord(value)) return [classify(value)];
  // A writer that was killed leaves half a line, and the next record may follow on it.
  const restart = line.lastIndexOf(RECORD_START);
  const rest = restart > 0 ? parseJson(line.slice(restart)) : undefined;
  if (isRecord(rest)) return [{ is: 'torn' }, classify(rest)];
  return [{ is: start === 0 || isTail || /^\{("|\s*$)/.test(line.slice(start)) ? 'torn' : 'other' }];
}

function classifyEvent(value: unknown): ParsedLine {
  const record = isRecord(value) ? eventOf(value) : undefined;
  return record ? { is: 'record', record } : { is: 'torn' };
}

function classify(value: Record<string, unknown>): ParsedLine {
  if (value.apiVersion === AUDIT_VERSION) return classifyEvent(value);
  if (!('v' in value) || 'msg' in value) {
    if (value.msg === LOST_AT_SHUTDOWN) {
      const { time, lost } = value;
      const id = [time, lost].map(String).join();
      return classify({ v: LOG_FORMAT_VERSION, type: 'gap', id, time, lost, from: time, to: time });
    }
    return { is: 'other', hardening: value.msg === 'listening' ? value.hardening : undefined };
  }
  if (typeof value.v === 'number' && value.v > LOG_FORMAT_VERSION) return { is: 'newer' };
  if (value.v !== LOG_FORMAT_VERSION || !isText(value.type)) return { is: 'torn' };
  if (!TYPES.includes(value.type)) return { is: 'newer' };
  return isSound(value) ? { is: 'record', record: value as unknown as LogRecord } : { is: 'torn' };
}

// By hand, because a schema library would take most of the time of a long log.
function isSound(record: Record<string, unknown>): boolean {
  if (!isText(record.id) || !isTime(record.time)) return false;
  if (record.type === 'gap') return Number.isInteger(record.lost) && isTime(record.from) && isTime(record.to);
  const { agent = '', hardening, apiServer = {} } = record;
  const { impersonator = record } = isRecord(apiServer) ? apiServer : { impersonator: {} };
  return (
    [record.rule, record.reason, agent].every(isText) &&
    [record, impersonator].every((who) => isRecord(who) && isText(who.user) && isTexts(who.groups)) &&
    DECISIONS.includes(record.decision) &&
    isRequest(record.request) &&
    (record.type !== 'authorization' || isTexts(record.path)) &&
    (hardening === undefined || (isRecord(hardening) && isText(hardening.rule) && isText(hardening.mode)))
  );
}

function isRequest(request: unknown): boolean {
  if (!isRecord(request) || !isText(request.verb)) return false;
  if (!('resource' in request)) return isText(request.path);
  return (
    ATTRIBUTES.every((key) => isText(request[key])) && [request.fieldSelector, request.labelSelector].every(isSelector)
  );
}

function isSelector(selector: unknown): boolean {
  if (!isRecord(selector)) return selector === undefined;
  const { rawSelector = '', requirements = [] } = selector;
  const isRequirement = (term: unknown): boolean =>
    isRecord(term) && isText(term.key) && isText(term.operator) && (term.values === undefined || isTexts(term.values));
  return isText(rawSelector) && Array.isArray(requirements) && requirements.every(isRequirement);
}

function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

function isText(value: unknown): value is string {
  return typeof value === 'string';
}

function isTexts(value: unknown): boolean {
  return Array.isArray(value) && value.every(isText);
}

function isTime(value: unknown): boolean {
  return isText(value) && !Number.isNaN(Date.parse(value));
}
