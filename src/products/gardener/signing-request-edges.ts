import { parseCertificateRequest, type CertificateRequest } from '../../certificates/request.js';
import { vertex, type Vertex } from '../../graph/vertex.js';
import { messageOf } from '../../kube/errors.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { relate, SELF, type End, type WatchedKind } from '../../policy/relations.js';
import { requestedSeed, type ShapeTest } from './seed-request.js';

/** A sort of client that asks for certificates, and how to tell from a request which one it wants to be. */
export interface Requester {
  readonly text: string;
  readonly kind: string;
  readonly shape: readonly ShapeTest[];
  vertexOf(request: CertificateRequest): Vertex | undefined;
}

export function seedRequester(shape: readonly ShapeTest[]): Requester {
  return {
    text: "Seed:<common name of a gardenlet's request>",
    kind: 'Seed',
    shape,
    vertexOf(request) {
      const name = requestedSeed(request);
      return name ? vertex('Seed', '', name) : undefined;
    },
  };
}

/** The vertex that a CertificateSigningRequest asks to become. One end serves all requesters, as parsing is slow. */
export function requestedIdentity(...requesters: readonly Requester[]): End {
  return {
    text: requesters.map(({ text }) => text).join(' or '),
    kinds: requesters.map(({ kind }) => kind),
    reads: ['spec.request', 'spec.usages[]'],
    vertices(object) {
      try {
        const request = parseCertificateRequest(object.text('spec.request') ?? '');
        const usages = object.texts('spec.usages[]');
        return requesters
          .filter(({ shape }) => shape.every((test) => test.passes(request, usages)))
          .flatMap((requester) => requester.vertexOf(request) ?? []);
      } catch (error) {
        object.warn('spec.request', `cannot be read: ${messageOf(error)}`);
        return [];
      }
    },
  };
}

export function signingRequests(seeds: Requester, ...others: readonly Requester[]): WatchedKind {
  return {
    resource: CERTIFICATE_SIGNING_REQUESTS,
    updateOperation: 'Create',
    relations: [relate(SELF, requestedIdentity(seeds, ...others))],
  };
}
