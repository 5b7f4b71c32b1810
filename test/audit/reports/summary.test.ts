import { expect } from 'chai';
import { Replayer } from '../../../src/audit/reports/replay.js';
import { Summarizer } from '../../../src/audit/reports/summary.js';
import { Tally } from '../../../src/audit/reports/tally.js';
import { exampleFleet } from '../../support/example-fleet.js';
import { onSecret, shoot } from '../../support/gardener.js';
import { asLines, fileWith, FORMAT_1_LOG, logRecord, readLog } from '../../support/logs.js';

async function summaryOf(file: string, options?) {
  const { records, reader } = await readLog(file);
  const summarizer = new Summarizer();
  for (const record of records) summarizer.add(record);
  return summarizer.summary(reader, options);
}

const outlookOf = async (...entries) => (await summaryOf(fileWith(asLines(entries)))).hardening;

describe('a summary', () => {
  it('counts by agent, and ranks refusals, Secrets read and allows without a path', async () => {
    const { agents, refusals, secretsRead, allowsWithoutPath } = await summaryOf(FORMAT_1_LOG, { top: 2 });
    expect(agents.rows[0]).to.deep.equal({ agent: 'aws', decision: 'allow', count: 7 });
    expect(refusals).to.include({ total: 3, moreRows: 1, cut: false });
    expect(secretsRead.rows).to.deep.equal([
      { agent: 'gcp', namespace: 'garden-prod', name: 'analytics', count: 2 },
      { agent: 'aws', namespace: 'garden-dev', name: 'cloud', count: 1 },
    ]);
    expect(allowsWithoutPath.total).to.equal(3);
  });

  it('counts as read a Secret that the answer to a write holds', async () => {
    const records = ['create', 'update', 'patch'].map((verb) => logRecord({}, onSecret(verb, verb)));
    const { secretsRead } = await summaryOf(fileWith(asLines(records)));
    expect(secretsRead.rows.map(({ name }) => name)).to.deep.equal(['update', 'patch']);
  });

  it('calls enforce unsafe, by rule, when an allow is marked', async () => {
    const { enforce, rules } = (await summaryOf(FORMAT_1_LOG)).hardening;
    expect(enforce).to.equal('unsafe');
    expect(rules.rows).to.deep.equal([{ rule: 'delete-unreferenced', mode: 'audit', count: 1 }]);
  });

  it('calls it safe only for a whole log', async () => {
    const { time } = logRecord();
    const gap = { v: 1, time, type: 'gap', id: 'g', lost: 1, from: time, to: time };
    const problems = [
      gap,
      '{"v":1,"ti',
      logRecord({ v: 2 }),
      logRecord({ decision: 'unavailable' }),
      { level: 'error', time, lost: 2, msg: 'decision records were lost at shutdown' },
      { msg: 'listening', hardening: 'off' },
    ];
    expect((await outlookOf(logRecord())).enforce).to.equal('safe');
    expect((await outlookOf()).enforce).to.equal('unknown');
    for (const problem of problems) expect((await outlookOf(logRecord(), problem)).enforce).to.equal('unknown');
  });

  it('does not hold against enforce what it would newly admit', async () => {
    const marked = logRecord({ type: 'admission', decision: 'deny', hardening: { rule: 'kinder', mode: 'audit' } });
    expect((await outlookOf(marked)).enforce).to.equal('safe');
  });

  it('keeps frequent rows through a flood of distinct ones, and says that it was cut', () => {
    const tally = new Tally<{ name: string }>(100);
    for (let index = 0; index < 10_000; index++) {
      tally.add({ name: `rare-${index}` });
      if (index >= 5_000 && index % 10 === 0) tally.add({ name: 'frequent' });
    }
    const { rows, total, cut } = tally.ranking();
    expect(rows.length).to.be.at.most(100);
    expect([rows[0], total, cut]).to.deep.equal([{ name: 'frequent', count: 500 }, 10_500, true]);
  });
});

describe('a replay', () => {
  async function replayOn({ authorizer }) {
    const { records, health } = await readLog(FORMAT_1_LOG);
    const replayer = new Replayer(authorizer);
    for (const record of records) replayer.add(record);
    return replayer.result(health);
  }
  const changes = ({ rows }) => rows.map(({ agent, verb, resource, rule }) => `${agent} ${verb} ${resource} ${rule}`);

  it('changes nothing under the same profile and objects', async () => {
    expect(await replayOn(exampleFleet('gardener-1.71'))).to.include({ replayed: 10, unchanged: 10, notReplayed: 3 });
  });

  it('lists what a newer profile and hardening would refuse', async () => {
    expect(changes((await replayOn(exampleFleet('gardener-1.149', 'enforce'))).nowRefused)).to.deep.equal([
      'aws delete secrets delete-unreferenced',
      'aws watch shoots.core.gardener.cloud shoots/no-selector',
    ]);
  });

  it('lists both sides of a Shoot that has moved', async () => {
    const moved = exampleFleet('gardener-1.71').apply(shoot('web', 'gcp', { secretBindingName: 'cloud' }));
    const { nowAllowed, nowRefused } = await replayOn(moved);
    expect(changes(nowAllowed)).to.deep.equal(['gcp get secrets secrets/path']);
    expect(changes(nowRefused)).to.include('aws get secrets secrets/no-path');
  });
});
