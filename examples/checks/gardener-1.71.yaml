# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: gardener-1.71
hardening: enforce
files: [../gardener.yaml]
checks:
  - name: a seed runs its own Shoots
    agent: aws
    may:
      - get secrets/cloud -n garden-dev
      - get,update,delete secrets/web.* -n garden-dev
      - patch shoots/web -n garden-dev --subresource status
      - list,watch secrets -n seed-aws
    mayNot:
      - update,patch,delete secrets/cloud -n garden-dev
      - reach secrets/cloud -n garden-prod
      - patch seeds/gcp --subresource status

  - name: production stays out of development
    labelled: env=prod
    mayNot:
      - reach secrets -n garden-dev*

  - name: a Shoot that is moving belongs to both seeds
    labelled: env
    may:
      - get secrets/analytics -n garden-prod

  - name: only its own seed has a backup's credentials
    agent: '*'
    except: [gcp]
    mayNot:
      - reach secrets/backup-gcp -n garden
