import { expect } from 'chai';
import { profileNamed } from '../../src/products/index.js';
import { LogFilter } from '../../src/query/log-filter.js';
import { resourcesOf } from '../../src/query/resource-names.js';
import { asLines, fileWith, FORMAT_1_LOG, logRecord, readLog } from '../support/logs.js';

async function filtered({ since, until, ...values }) {
  const lists = Object.fromEntries(Object.entries(values).map(([field, value]) => [field, [value].flat()]));
  const filter = new LogFilter({ since, until, ...lists }, resourcesOf(profileNamed('gardener-1.71')));
  const asStatus = logRecord(
    { time: '2025-06-01T12:11:30.000Z', user: 'CN=a,O=b' },
    { verb: 'patch', group: 'core.gardener.cloud', resource: 'shoots', name: 'web', subresource: 'status' },
  );
  const { records } = await readLog(FORMAT_1_LOG, fileWith(asLines([asStatus])));
  return { minutes: records.filter(filter.test).map(({ time }) => new Date(time).getUTCMinutes()), filter };
}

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
    [{ since: '2025-06-01T14:06:00+02:00', until: '2025-06-01T12:07Z' }, [6, 7]],
    [{ verb: 'delete,patch' }, [5, 7, 11]],
    [{ verb: ['delete', 'patch'] }, [5, 7, 11]],
    [{ type: 'admission, approval' }, [8, 9]],
    [{ user: 'CN=a,O=b' }, [11]],
    [{ resource: 'shoots/status' }, [7, 11]],
    [{ resource: 'shoot/web/status' }, [7, 11]],
    [{ since: '5000w3d', until: '1.5d', verb: 'delete' }, [5]],
    [{ since: '3d' }, []],
  ];
  for (const [wording, minutes] of cases) {
    it(`takes ${JSON.stringify(wording)}`, async () =>
      expect((await filtered(wording)).minutes).to.deep.equal(minutes));
  }

  it('takes no time that is ambiguous or does not exist, and no unknown choice', () => {
    for (const since of ['2025-06-01T12:00:00', '01/06/2025', '2025-02-30', '2025-13-01', 'yesterday', '3']) {
      expect(() => new LogFilter({ since }, []), since).to.throw('since must be a time');
    }
    expect(() => new LogFilter({ since: '1h', until: '2h' }, [])).to.throw('later than until');
    expect(() => new LogFilter({ decision: ['allow,denied'] }, [])).to.throw('must be one of');
  });

  it('says when no record has a value, or the records do not cover the time', async () => {
    const notesOf = async (wording) => (await filtered(wording)).filter.notes();
    expect(await notesOf({ agent: 'gcp', verb: 'delete', since: '2025-06-01T12:05Z' })).to.deep.equal([]);
    expect(await notesOf({ agent: 'aws,gpc' })).to.deep.equal(['no record has the agent gpc']);
    for (const window of [{ since: '3d' }, { since: '2025-06-01' }, { until: '2025-06-01' }, { until: '2025-06-02' }]) {
      expect((await notesOf(window))[0]).to.contain('from 2025-06-01T12:00:00.000Z to 2025-06-01T12:12:01.000Z');
    }
  });

  it('fails on a value that matched nothing and looks like a slip', async () => {
    const warnings = [
      { verb: 'get,read' },
      { resource: 'secrts' },
      { resource: 'garden-dev/cloud' },
      { resource: 'secrets/*' },
      { namespace: 'garden-*' },
      { name: 'garden-dev/cloud' },
    ];
    for (const wording of warnings) {
      const { filter } = await filtered(wording);
      expect(() => filter.notes(), JSON.stringify(wording)).to.throw('no record has the');
    }
  });
});
