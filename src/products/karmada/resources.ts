import { kindsOf } from '../../kube/objects.js';

export const CLUSTERS = kindsOf('cluster.karmada.io', 'v1alpha1')('Cluster', 'clusters', 'cluster');
