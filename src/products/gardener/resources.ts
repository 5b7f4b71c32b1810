import { kindsOf } from '../../kube/objects.js';

const core = kindsOf('core.gardener.cloud', 'v1beta1');
const operations = kindsOf('operations.gardener.cloud', 'v1alpha1');
const security = kindsOf('security.gardener.cloud', 'v1alpha1');
const seedManagement = kindsOf('seedmanagement.gardener.cloud', 'v1alpha1');

export const BACKUP_BUCKETS = core('BackupBucket', 'backupbuckets', 'cluster');
export const BACKUP_ENTRIES = core('BackupEntry', 'backupentries', 'namespaced');
export const BASTIONS = operations('Bastion', 'bastions', 'namespaced');
export const CONTROLLER_INSTALLATIONS = core('ControllerInstallation', 'controllerinstallations', 'cluster');
export const CREDENTIALS_BINDINGS = security('CredentialsBinding', 'credentialsbindings', 'namespaced');
export const GARDENLETS = seedManagement('Gardenlet', 'gardenlets', 'namespaced');
export const INTERNAL_SECRETS = core('InternalSecret', 'internalsecrets', 'namespaced');
export const MANAGED_SEEDS = seedManagement('ManagedSeed', 'managedseeds', 'namespaced');
export const PROJECTS = core('Project', 'projects', 'cluster');
export const SECRET_BINDINGS = core('SecretBinding', 'secretbindings', 'namespaced');
export const SEEDS = core('Seed', 'seeds', 'cluster');
export const SHOOTS = core('Shoot', 'shoots', 'namespaced');
export const SHOOT_STATES = core('ShootState', 'shootstates', 'namespaced');
export const WORKLOAD_IDENTITIES = security('WorkloadIdentity', 'workloadidentities', 'namespaced');
