import { dirname, isAbsolute, join } from 'node:path';
import { Command, Option } from 'commander';
import { readManifests } from '../../kube/manifests/manifest-files.js';
import { PROFILE_NAMES } from '../../products/index.js';
import { unreadBindings } from '../../query/bindings.js';
import { expectationsOf } from '../../query/check/expectations.js';
import { CheckedObjects, inlineObjects } from '../../query/check/objects.js';
import { Checker, type CheckResult } from '../../query/check/run.js';
import { checkFileSchema } from '../../query/check/schema.js';
import { messageOf } from '../../util/errors.js';
import { readVersionedFile, validated } from '../../util/versioned-file.js';
import { counted } from '../../util/words.js';
import { DEFAULT_HARDENING } from '../flags.js';
import { loadRuntime } from '../load-runtime.js';
import { explanationLines } from '../print/answers.js';
import { outputFlag, printJson, printLines, warn } from '../print/output.js';
import { indented } from '../print/tables.js';
import { chosenProfile } from '../profile-flags.js';
import { withSourceFlags, type QueryFlags } from '../query-flags.js';
import { collect } from '../values.js';

type CheckFlags = Partial<QueryFlags> & { readonly overlay?: readonly string[] };

interface Report {
  readonly file: string;
  readonly profile: string;
  readonly hardening: string;
  readonly results: readonly CheckResult[];
  /** Why bindings could not be read, if so. */
  readonly unread: string | undefined;
}

const MAX_SHOWN = 10;

export const command = withSourceFlags(new Command('check'))
  .argument('<file...>', 'check files; a flag wins over what they say')
  .addOption(new Option('--overlay <path>', 'objects to lay over all others; may be repeated').argParser(collect))
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Exits with 0 if every expectation holds, 1 if one does not and 2 for an error.

Examples:
  seedgate check examples/checks/*.yaml
  seedgate check fleet.check.yaml --from-files dump/ --overlay pull-request/`,
  )
  .action(async (files: string[], flags: CheckFlags) => {
    const reports: Report[] = [];
    const hardening = command.getOptionValueSource('hardening') === 'default' ? undefined : flags.hardening;
    for (const file of files) reports.push(await checkFile(file, { ...flags, hardening }));
    const passed = reports.every(({ results }) => results.every((result) => result.passed));
    process.exitCode = passed ? 0 : 1;
    await (flags.output === 'json' ? printJson({ passed, files: reports }) : printLines(reports.flatMap(reportLines)));
  });

export async function checkFile(file: string, flags: CheckFlags): Promise<Report> {
  const document = readVersionedFile(file, 'check');
  const content = validated(document, checkFileSchema);
  const beside = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  const named =
    content.profile && (PROFILE_NAMES.includes(content.profile) ? content.profile : beside(content.profile));
  const profileOption = new Map([...Object.entries(content.options ?? {}), ...(flags.profileOption ?? [])]);
  let profile;
  try {
    profile = chosenProfile({ profile: flags.profile ?? named, profileOption });
  } catch (cause) {
    throw new Error(`${document.locate(['profile'])}: ${messageOf(cause)}`, { cause });
  }
  const expectations = expectationsOf(document, content, profile);

  const { kubeconfig, context, overlay = [] } = flags;
  const ownFiles = content.files?.map(beside) ?? (content.objects && []);
  const fromFiles = flags.fromFiles ?? ((kubeconfig ?? context) === undefined ? ownFiles : undefined);
  const hardening = flags.hardening ?? content.hardening ?? DEFAULT_HARDENING;
  const layers = [inlineObjects(document, content, profile), ...overlay.map((path) => [...readManifests([path])])];
  const objects = new CheckedObjects(profile, expectations, layers, !fromFiles);
  objects.warnings.forEach(warn);
  const runtime = await loadRuntime(objects.profile, { kubeconfig, context, fromFiles, hardening }, (opened) =>
    objects.read(opened),
  );
  const checker = new Checker(runtime, objects.labels, content.unknown ?? []);
  return {
    file,
    profile: profile.name,
    hardening,
    results: expectations.map((one) => checker.run(one)),
    unread: unreadBindings(runtime),
  };
}

function reportLines({ file, profile, hardening, results, unread }: Report): string[] {
  const failed = results.filter(({ passed }) => !passed).length;
  const count = counted(results.length, 'expectation');
  return [
    ...results.flatMap(outcomeLines),
    ...(unread ? [`note ${file}: ${unread}`] : []),
    `${file}: ${failed > 0 ? `${failed} of ${count} failed` : `${count} met`} (${profile}, hardening ${hardening})`,
  ];
}

function outcomeLines({ origin, name, expectation, passed, problem, failed, failures, notes }: CheckResult): string[] {
  if (passed) return notes.map((note) => `note ${origin}: ${note}`);
  const details = [
    ...(problem ? [problem] : []),
    ...failures.slice(0, MAX_SHOWN).flatMap((failure) => {
      const [verdict = '', ...why] = explanationLines({
        ...failure,
        rbac: { ...failure.rbac, incomplete: undefined },
      }).filter(Boolean);
      return [verdict, ...indented(why)];
    }),
    ...(failed > MAX_SHOWN ? [`and ${failed - MAX_SHOWN} more`] : []),
    ...notes.map((note) => `Note: ${note}`),
  ];
  return [`FAIL ${origin}: ${name ? `${name}: ` : ''}${expectation}`, ...indented(details), ''];
}
