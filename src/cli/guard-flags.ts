import { InvalidArgumentError, Option } from 'commander';
import { parseGuard, readGuard } from '../guard/file.js';
import type { GuardSpec } from '../guard/guard.js';
import { hypershiftGuard } from '../products/hypershift/guard.js';

export interface GuardFlags {
  readonly filename?: string;
  readonly preset?: string;
}

const PRESETS = new Map<string, unknown>([[hypershiftGuard.name, hypershiftGuard]]);
const PRESET_NAMES = [...PRESETS.keys()];

export function guardFileFlag(): Option {
  let isGiven = false;
  return new Option('-f, --filename <file>', 'the guard file').conflicts('preset').argParser((file) => {
    // kubectl would take every file, so keeping only the last would silently guard less.
    if (isGiven) throw new InvalidArgumentError('Give one guard file at a time.');
    isGiven = true;
    return file;
  });
}

export function presetFlag(): Option {
  return new Option('--preset <name>', 'a built-in guard, in place of a file').choices(PRESET_NAMES);
}

export function chosenGuard({ filename, preset }: GuardFlags): GuardSpec {
  if (filename !== undefined) return readGuard(filename === '-' ? '/dev/stdin' : filename);
  if (preset === undefined) throw new Error(`pass -f FILE, or --preset with one of: ${PRESET_NAMES.join(', ')}`);
  return parseGuard({ value: PRESETS.get(preset), locate: () => `preset ${preset}` });
}

export function parseServerUrl(text: string): string {
  if (!/^https:\/\/\S+$/.test(text) || !URL.canParse(text)) {
    throw new InvalidArgumentError('Expected a URL such as https://api.example.com:6443.');
  }
  return text;
}
