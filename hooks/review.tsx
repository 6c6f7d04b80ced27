// The review inside Claude Code: a line above the prompt, and a pane with one key for each decision.
// It only draws. `scripts/hardwon/cli/key_review.py` says what is shown and what a key does.

import type { EngineInterface, Register } from 'claude-code'

type Run = { text: string; color?: string | null; bold?: boolean; dim?: boolean }
type Question = { label: string; value: string }
type Key = { key: string; label: string; question: Question | null; onlyAtEnd: boolean }
type Card = { rows: Run[][]; left: number; keys: Key[] }
type Reply = { said?: string; error?: string; place?: unknown; card?: Card | null }

const PANE = 'hardwon-review'
const DIALOG = {
  id: PANE,
  title: 'review',
  focus: true,
  closeOnEscape: true,
  rows: 40,
  columns: 84,
} as const
// Only a digit reaches the line from the prompt. Lists of choices start at 1, and it decides nothing.
const OPEN = '0'
// No prompt starts like this. It is the rest of "0 args" or "0.5", typed after a pause.
const AFTER_OPEN = /^[ .,:;%)]/
const POLL_MS = 2000
// The pane's rows that are not the proposal's: a gap, and the keys on up to two rows.
const OWN_ROWS = 3
// The first hosts with mods tell the height that a pane has now, and not how far it can grow.
const LEAST_PAGE = 8

let noticePath = ''
let notice = ''
let reply: Reply = {}
let asking: { key: string; question: Question } | undefined
let firstRow = 0
let isBusy = false
let hasBand = true
let hadKeyboard = false
let isOpen = false
let isJustOpened = false
let columns = 80
let room = 0
let onDrawn: (() => void) | undefined

async function python($: EngineInterface, request?: object): Promise<unknown> {
  const { stdout, stderr } = await $.process.run(
    ['python3', '-I', '-S', '-X', 'utf8', `${$.plugin.root}/hooks/hook.py`],
    {
      env: { CLAUDE_PROJECT_DIR: await $.session.root(), COLUMNS: String(columns) },
      stdin: JSON.stringify({
        hook_event_name: 'HardwonMod',
        session_id: await $.session.id(),
        cwd: await $.session.cwd(),
        command_args: request ? JSON.stringify(request) : '',
      }),
    },
  )
  if (!stdout) throw new Error(stderr.trim() || 'No answer came. Try /hardwon:doctor.')
  return JSON.parse(stdout)
}

async function readNotice($: EngineInterface): Promise<void> {
  const text = (await $.fs.exists(noticePath)) ? await $.fs.read(noticePath).catch(() => '') : ''
  // The key takes the place of the slash command that ends the line.
  const line = text.split('\n')[1]?.split(': /')[0] ?? ''
  if (line !== notice) {
    notice = line
    $.ui.invalidate('ui.render')
  }
}

async function watch($: EngineInterface): Promise<void> {
  noticePath = ((await python($)) as { notice: string }).notice
  await readNotice($)
  $.clock.every(POLL_MS, () => void readNotice($))
}

/** Without the line, hooks announce what waits, and the slash commands decide. */
async function tellHooks($: EngineInterface): Promise<void> {
  await $.env.set('HARDWON_BAND', hasBand ? '1' : undefined)
}

async function close($: EngineInterface): Promise<void> {
  isOpen = hadKeyboard = false
  await $.ui.close({ id: PANE })
  $.ui.invalidate('ui.render')
}

async function press($: EngineInterface, key = '', text = ''): Promise<void> {
  // A key that comes before the next proposal is drawn was not meant for it.
  if (isBusy) return
  isBusy = true
  $.ui.invalidate('ui.render')
  const before = reply
  try {
    reply = (await python($, { key, text, place: reply.place })) as Reply
  } catch (error) {
    reply = { error: error instanceof Error ? error.message : String(error) }
  }
  // Words that were refused stay in the field.
  const isRefused = reply.error && JSON.stringify(reply.place) === JSON.stringify(before.place)
  asking = asking && isRefused ? { key, question: { ...asking.question, value: text } } : undefined
  firstRow = 0
  if (reply.said) $.ui.log(reply.said)
  if (reply.error && !(reply.card && isOpen)) $.ui.log(reply.error)
  if (isOpen && reply.card && reply.card.rows.length > room) {
    await $.ui.open({ ...DIALOG, placement: 'full' })
  }
  isBusy = false
  $.ui.invalidate('ui.render')
  await readNotice($)
  if (!reply.card) await close($)
}

async function open($: EngineInterface): Promise<void> {
  if (isBusy) return
  reply = {}
  asking = undefined
  hadKeyboard = false
  isOpen = isJustOpened = true
  // Python wraps the text, and only a drawing tells how wide the pane is.
  const drawn = new Promise<void>(resolve => (onDrawn = resolve))
  await $.ui.open(DIALOG)
  $.ui.invalidate('ui.render')
  await drawn
  await press($)
}

async function choose($: EngineInterface, { key, question }: Key): Promise<void> {
  // The first of the user's words may come before the field is drawn.
  if (isBusy || asking) return
  isJustOpened = false
  if (!question) return press($, key)
  asking = { key, question }
  $.ui.invalidate('ui.render')
  await $.ui.focus({ requestId: PANE, key: 'words' })
}

export const register: Register = on => {
  on('session.start', async ($, e, next) => {
    try {
      if (e.isInteractive) await watch($)
      hasBand = e.isInteractive
    } catch {
      hasBand = false
    }
    await tellHooks($)
    return next(e)
  })

  // This can come first, and the hooks beneath it would then say what the line says.
  on('classic.SessionStart', async ($, e, next) => {
    await tellHooks($)
    return next(e)
  })

  on('ui.close', { id: PANE }, ($, e, next) => {
    isOpen = false
    $.ui.invalidate('ui.render')
    return next(e)
  })

  on('prompt.edit', { text: '' }, ($, e, next) => {
    if (!(isOpen && isJustOpened && e.inputText)) return next(e)
    $.clock.after(0, () => void close($))
    return next(AFTER_OPEN.test(e.inputText) ? { ...e, inputText: OPEN + e.inputText } : e)
  })

  on('ui.render', { component: 'AbovePrompt' }, ($, e, next) => {
    if (!notice || isOpen || e.props.hasSurvey) return next(e)
    const { Box, Button, Text } = $.ui.resolve(e)
    return (
      <Box gap={2}>
        <Text dimColor>{notice}</Text>
        <Button key="open" plain dimColor hotkey={OPEN} label="review" onPress={() => open($)} />
      </Box>
    )
  })

  on('ui.render', { component: 'Pane', requestId: PANE }, ($, e, next) => {
    if (e.surface === 'mobile') return next(e)
    const { Box, Button, Input, Text } = $.ui.resolve(e)
    columns = e.props.bodyColumns
    onDrawn?.()
    // Any other key goes to the prompt. The user is then back at work, and the review ends.
    if (hadKeyboard && !e.props.isFocused) $.clock.after(0, () => void close($))
    hadKeyboard = e.props.isFocused
    const { card, error } = reply
    room = e.props.scroll.bodyRows - OWN_ROWS - (error ? 2 : 0)
    if (!card) return <Text dimColor>Reading…</Text>

    const page = Math.max(room, LEAST_PAGE)
    const below = Math.max(card.rows.length - firstRow - page, 0)
    const turn = (rows: number) => () => {
      firstRow = Math.max(firstRow + rows, 0)
      $.ui.invalidate('ui.render')
    }
    const keys = card.keys.filter(key => !(key.onlyAtEnd && below))
    const field = asking
    return (
      <Box flexDirection="column">
        {card.rows.slice(firstRow, firstRow + page).map(row => (
          <Text>
            {row.map(run => (
              // eslint-disable-next-line @typescript-eslint/no-deprecated -- Older hosts refuse `weight`.
              <Text color={run.color ?? undefined} bold={run.bold} dimColor={run.dim}>
                {run.text}
              </Text>
            ))}
            {row.length ? '' : ' '}
          </Text>
        ))}
        {error ? <Text color="error">{error}</Text> : null}
        {field ? (
          <Box marginTop={1}>
            <Input
              key="words"
              autoFocus
              label={field.question.label}
              value={field.question.value}
              onSubmit={text => void press($, field.key, text)}
            />
          </Box>
        ) : (
          <Box marginTop={1} columnGap={2} flexWrap="wrap">
            {/* The focus falls from the field on the first button, so a second Enter presses it. */}
            <Button plain dimColor label={`${String(card.left)} left`} onPress={() => undefined} />
            {below ? <Button plain hotkey="n" label="next page" onPress={turn(page)} /> : null}
            {firstRow ? <Button plain hotkey="b" label="back" onPress={turn(-page)} /> : null}
            {keys.map(key => (
              <Button
                plain
                hotkey={key.key}
                label={key.label}
                dimColor={isBusy}
                onPress={() => choose($, key)}
              />
            ))}
            <Text dimColor>Esc: close</Text>
          </Box>
        )}
      </Box>
    )
  })
}
