import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { Excerpt } from "../../src/wire.ts";
import { hrefWith } from "../route.ts";
import { ChatContext } from "./context.ts";

export const Status = ({ status }: { status: string }) => (
  <span class="status" data-status={status}>
    {status}
  </span>
);

export const Problem = ({ text }: { text?: string }) =>
  text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;

type StepLinkProps = {
  step: string;
  label?: string;
  title?: string;
  class?: string;
  style?: Record<string, string | number>;
  children?: ComponentChildren;
};

/** Opens a step's panel. */
export function StepLink(props: StepLinkProps) {
  const { step, label, children } = props;
  const { id, step: current, isOriginal } = useContext(ChatContext);
  const href = hrefWith({ step, of: isOriginal ? id : undefined });
  return (
    <a
      class={props.class ?? "chip"}
      href={href}
      aria-label={label}
      aria-current={current === step || undefined}
      title={props.title}
      style={props.style}
    >
      {children}
    </a>
  );
}

export const Match = ({ before, match, after }: Excerpt) => (
  <>
    {before}
    <mark>{match}</mark>
    {after}
  </>
);
