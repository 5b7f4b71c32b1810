/** What a HostedCluster owns inside its hosted cluster, in the form of a guard file. */
export const hypershiftGuard = {
  version: 1,
  name: 'hypershift',
  user: 'system:hosted-cluster-config-operator',
  identity: { groups: ['kubernetes'], binding: 'hcco-cluster-admin' },
  message: 'this object is managed from outside the cluster; make the change in its HostedCluster',
  policies: [
    {
      name: 'config',
      apiVersion: 'config.openshift.io/v1',
      resources: [
        'apiservers',
        'authentications',
        'featuregates',
        'images',
        'imagecontentpolicies',
        'infrastructures',
        'ingresses',
        'proxies',
        'schedulers',
        'networks',
        'oauths',
      ],
      fields: ['spec'],
    },
    {
      name: 'mirror',
      apiVersion: 'config.openshift.io/v1',
      resources: ['imagedigestmirrorsets', 'imagetagmirrorsets', 'operatorhubs'],
      fields: ['spec'],
    },
    {
      name: 'icsp',
      apiVersion: 'operator.openshift.io/v1alpha1',
      resources: ['imagecontentsourcepolicies'],
      fields: ['spec'],
    },
  ],
};
