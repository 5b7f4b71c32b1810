import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { load } from 'js-yaml';
import type { Profile } from '../core/admission/rules.js';
import type { SourceDocument } from '../util/source-document.js';
import { readVersionedFile, validated } from '../util/versioned-file.js';
import { compileProfile } from './compile.js';
import { Location } from './location.js';
import { valueProblem, type Configurable } from './options.js';
import type { CertificateProfile, Plugin } from './plugin.js';
import { profileSchema, type ProfileDocument } from './schema.js';
import { sectionsOf, type Sections } from './sections.js';

/** What comes with seedgate. */
export interface BuiltIns {
  /** Each is a file in profiles/. */
  readonly names: readonly string[];
  /** Further files there, which can only be extended. */
  readonly parts: readonly string[];
  readonly plugins: ReadonlyMap<string, Plugin>;
}

export interface LoadedProfile extends Profile, Pick<ProfileDefinition, 'options'> {
  /** What is allowed but risky, each line with its file and line. */
  readonly warnings: readonly string[];
}

/** A profile that has been read, and waits for its options. */
export interface ProfileDefinition extends Configurable<LoadedProfile> {
  readonly name: string;
  readonly certificates: CertificateProfile | undefined;
}

export function builtInFile(name: string): string {
  return fileURLToPath(new URL(`../../profiles/${name}.yaml`, import.meta.url));
}

/** A built-in name is never taken for a file, so no file in the working folder can stand in for one. */
export function loadDefinition(nameOrPath: string, builtIns: BuiltIns): ProfileDefinition {
  const { names, plugins } = builtIns;
  const isBuiltIn = names.includes(nameOrPath);
  if (!isBuiltIn && !existsSync(nameOrPath)) {
    throw new Error(`unknown profile ${JSON.stringify(nameOrPath)}: it is no file, nor one of ${names.join(', ')}`);
  }
  const sections = readSections(nameOrPath, isBuiltIn, builtIns);
  const plugin =
    sections.plugin === undefined ? {} : sections.location.at('plugin').find(plugins, sections.plugin, 'plug-in');
  for (const option of sections.options.values()) {
    const problem = valueProblem(option, option.default);
    if (problem) throw option.location.at('default').error(problem);
  }
  return {
    name: sections.name,
    options: Object.fromEntries(sections.options),
    certificates: plugin.certificates,
    build: (option) => compileProfile(sections, plugin, option, isBuiltIn ? undefined : nameOrPath),
  };
}

/** js-yaml knows no lines, but takes a tenth of the time, and this is a part of every start. */
export function builtInSource(name: string): SourceDocument {
  const file = builtInFile(name);
  return { value: load(readFileSync(file, 'utf8')), locate: (keys) => readVersionedFile(file, 'profile').locate(keys) };
}

function readSections(nameOrPath: string, isBuiltIn: boolean, builtIns: BuiltIns): Sections {
  const { names, parts } = builtIns;
  const source = isBuiltIn ? builtInSource(nameOrPath) : readVersionedFile(nameOrPath, 'profile');
  const document = isBuiltIn ? (source.value as ProfileDocument) : validated(source, profileSchema());
  if (document.extends === undefined) return sectionsOf(source, document);
  if (!names.includes(document.extends) && !(parts.includes(document.extends) && document.plugin)) {
    throw new Location(source).at('extends').error(`must be a built-in profile: ${names.join(', ')}`);
  }
  return sectionsOf(source, document, readSections(document.extends, true, builtIns));
}
