import { expect } from 'chai';
import { parseMoment, recordTest } from '../../src/inquiry/log-filter.js';
import { resourcesOf } from '../../src/inquiry/resource-names.js';
import { profileNamed } from '../../src/products/index.js';
import { FORMAT_1_LOG, readLog } from '../support/logs.js';

describe('a filter of decisions', () => {
  const cases: [object, number[]][] = [
    [{ agent: 'gcp' }, [1, 3, 4, 8]],
    [{ agent: 'gcp', decision: 'refused' }, [1, 8]],
    [{ resource: 'Secret/cloud', decision: 'allow' }, [0]],
    [{ resource: 'csr' }, [9]],
    [{ resource: '/healthz' }, [10]],
    [{ resource: 'shoots.example.org' }, []],
    [{ namespace: 'garden-prod', name: 'analytics' }, [2, 3, 4]],
    [{ verb: 'DELETE' }, [5]],
    [{ type: 'admission' }, [8]],
    [{ rule: 'delete-unreferenced' }, [5]],
    [{ since: parseMoment('2025-06-01T14:06:00+02:00'), until: parseMoment('2025-06-01T12:07Z') }, [6, 7]],
  ];
  for (const [filter, minutes] of cases) {
    it(`takes ${JSON.stringify(filter)}`, async () => {
      const { records } = await readLog(FORMAT_1_LOG);
      const matches = records.filter(recordTest(filter, resourcesOf(profileNamed('gardener-1.71'))));
      expect(matches.map(({ time }) => new Date(time).getUTCMinutes())).to.deep.equal(minutes);
    });
  }

  it('takes no time that is ambiguous or does not exist', () => {
    for (const text of ['2025-06-01T12:00:00', '01/06/2025', '2025-02-30', '2025-13-01', 'yesterday']) {
      expect(parseMoment(text), text).to.equal(undefined);
    }
  });
});
