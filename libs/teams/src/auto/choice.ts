import type { Profile, ProfileChoice } from '@convoke/contracts';

/** A request says what it wants near its start; the rest is often pasted material. */
const MAX_READ_CHARS = 2000;
const STRONG = 3;
const WEAK = 1;

/** English words count whole, with their usual endings. Chinese has no spaces to tell where a word ends. */
const signs = (english: string, chinese: string) =>
  new RegExp(
    `\\b(${english.replaceAll(' ', '|')})(?:s|es|d|ed|ing)?\\b|(${chinese.replaceAll(' ', '|')})`,
    'g',
  );

/** A strong sign names the kind of work, and a weak one only its subject. In a tie, the earlier profile wins. */
const SIGNS: [Profile, strong: RegExp, weak: RegExp][] = [
  [
    'incident',
    signs(
      'incident outage sev[-\\s]?[0-3] post-?mortem root\\scause downtime on-?call (?:is|are|went)\\sdown 50[0234]',
      '故障 事故 宕机 根因',
    ),
    signs('alert rollback latency timeout production degraded spike log', '告警 回滚 超时 日志'),
  ],
  [
    'research',
    signs(
      'research compare comparing comparison survey investigate investigating evaluate evaluating literature pros\\sand\\scons find\\sout',
      '调研 研究 对比 比较 评估',
    ),
    signs(
      'analy[sz]e analysis competitor market source trend alternative versus vs paper',
      '分析 竞品 市场 趋势',
    ),
  ],
  [
    'content',
    signs(
      'draft blog article newsletter announcement tweet rewrite proofread translate tagline press\\srelease release\\snotes',
      '文案 文章 博客 公告 翻译 起草 润色',
    ),
    signs('write writing post copy email story headline outline campaign', '撰写 邮件 标题'),
  ],
  [
    'software',
    signs(
      'implement refactor debug debugging fix bug unit\\stest pull\\srequest compile codebase mvp',
      '实现 重构 修复 代码 调试',
    ),
    signs(
      'code test function api endpoint script build deploy release feature repo repository npm python typescript javascript sql',
      '测试 接口 函数 部署 开发',
    ),
  ],
];

/** Goes by words alone, so it costs nothing and the same request always gets the same team. */
export function profileFor(task: string, choice: ProfileChoice = 'auto'): Profile {
  if (choice !== 'auto') return choice;
  const text = task.slice(0, MAX_READ_CHARS).normalize('NFKC').toLowerCase();
  const found = (pattern: RegExp) =>
    new Set([...text.matchAll(pattern)].map(([, english, chinese]) => english ?? chinese)).size;
  let best: { profile: Profile; score: number } = { profile: 'assistant', score: 0 };
  for (const [profile, strong, weak] of SIGNS) {
    const score = STRONG * found(strong) + WEAK * found(weak);
    if (score > best.score) best = { profile, score };
  }
  return best.profile;
}
