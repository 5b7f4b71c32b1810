import './build.js';

export { installClusterBinaries as mochaGlobalSetup } from './binaries.js';
