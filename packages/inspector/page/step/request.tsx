import type { Shown, ShownMessage } from "../../src/wire.ts";
import { count } from "../format.ts";
import { StepLink } from "../parts/labels.tsx";
import { CallHalf } from "../parts/message.tsx";
import { Previews } from "../parts/previews.tsx";
import { Text } from "../parts/text.tsx";

/** What a model was offered and shown. */
export function Request({ shown, onMore }: { shown: Shown; onMore(): void }) {
  const { system, systemStep, tools, messages, earlier, unrecorded } = shown;
  return (
    <>
      <h3>System message</h3>
      <div class="box">
        {system ? (
          <Text text={system} />
        ) : (
          <i class="faint">{system === undefined ? "Made from the context, which is never stored" : "None"}</i>
        )}
      </div>
      {systemStep && (
        <p class="faint">
          An async function gave this in <StepLink step={systemStep.id}>step {systemStep.id}</StepLink>
          {!systemStep.isWhole && " The model also got notes on its tools, its code or the shape of its answer."}
        </p>
      )}
      <h3>Offered {count(tools.length, "tool")}</h3>
      {tools.map(({ name, description, parameters }) => (
        <details key={name} class="box">
          <summary>
            <b class="code">{name}</b> <span class="faint">{description}</span>
          </summary>
          <Text text={parameters} form="code" />
        </details>
      ))}
      <h3>Shown {count(unrecorded + earlier + messages.length, "message")}</h3>
      <p class={shown.isExact ? "faint" : "caution"}>{accuracyOf(shown)}</p>
      <div class="box shown">
        <div>
          {earlier > 0 && (
            <button type="button" class="link" onClick={onMore}>
              Show earlier ones
            </button>
          )}
          {messages.map((message, at) => (
            <Message key={earlier + at} {...message} />
          ))}
        </div>
      </div>
    </>
  );
}

function accuracyOf({ isExact, isHooked, unrecorded }: Shown): string {
  if (isExact) return "Exactly as the model got them: they match the hash recorded with the request.";
  if (unrecorded > 0) return `The first ${unrecorded} were a nested chat's history, which is not stored.`;
  if (isHooked) return "A beforeModel hook changed these before the model got them. Its changes are not stored.";
  return "The model may have got these in another form: they do not match the hash recorded with the request.";
}

const Message = ({ role, name, text, length, calls, previews, isError }: ShownMessage) => (
  <article>
    <header class="line faint">
      <span class="cut">
        <b>{role}</b> {name}
      </span>
      {isError && <span class="chip failed">error</span>}
      {length > 0 && <span>{count(length, "character")}</span>}
    </header>
    {text && <Text text={text} form={role === "tool" ? "code" : "plain"} />}
    {calls.map((call) => (
      <CallHalf key={call.id} call={call} />
    ))}
    <Previews previews={previews} />
  </article>
);
