import process from 'node:process';
import 'tsx';

// No test, and no program that one starts, may find the clusters of whoever runs it.
process.env.KUBECONFIG = '/nonexistent';
delete process.env.KUBERNETES_SERVICE_HOST;

// Where it can, mocha tries require() before import(). That loads some modules twice and hides import errors.
Object.defineProperty(process.features, 'require_module', { value: false });
