import { z } from 'zod';
import { HARDENING_MODES } from '../../core/authorizer/policy.js';

// The shape of a check file. The descriptions are what an editor shows.

const text = z.string().min(1, 'must not be empty').max(4_096, 'must be at most 4096 characters');
const texts = z.array(text).min(1, 'must not be an empty list');
const requests = texts.describe('Requests as explain takes them, such as: get secrets/cloud -n garden-dev').optional();

const check = z
  .strictObject({
    name: text.describe('Shown with each failure').optional(),
    agent: text.describe("An agent's name, in which * stands for any text").optional(),
    labelled: text.describe("A label selector over the agents' own objects, such as env=dev").optional(),
    except: texts.describe('Agents to leave out').optional(),
    as: text.describe('A user to ask as, in place of agent, labelled and except').optional(),
    groups: texts.describe("That user's groups").optional(),
    may: requests,
    mayNot: requests,
  })
  .refine(({ may, mayNot }) => may ?? mayNot, 'needs may or mayNot')
  .refine(
    ({ agent, labelled, except, as, groups }) => (as ? !(agent ?? labelled ?? except) : (agent ?? labelled) && !groups),
    'must say who asks: either agent, labelled or both, or else as with its groups',
  );

export const checkFileSchema = z.strictObject({
  version: z.literal(1),
  profile: text.describe("A built-in profile, or a path from this file's folder; --profile wins").optional(),
  options: z.record(text, text).describe("The profile's options; --profile-option wins").optional(),
  hardening: z.enum(HARDENING_MODES).describe('--hardening wins').optional(),
  files: texts.describe("Objects, as paths from this file's folder; --from-files and --kubeconfig win").optional(),
  objects: z.array(z.looseObject({})).describe('Objects that are laid over all others but the overlay').optional(),
  unknown: texts
    .describe('Agents, users, objects, verbs and resources that are unknown on purpose, not misspelt')
    .optional(),
  checks: z.array(check).min(1, 'must not be an empty list'),
});

export type CheckFile = z.output<typeof checkFileSchema>;
export type CheckInFile = CheckFile['checks'][number];
