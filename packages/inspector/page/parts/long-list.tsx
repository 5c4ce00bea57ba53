import type { ComponentChildren, RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

const ROWS_PER_BLOCK = 40;
const NEAR_END_PX = 24;

type Props<Item> = {
  label: string;
  items: Item[];
  /** A guess, for the rows that have not been drawn yet. */
  rowHeight: number;
  children(item: Item): ComponentChildren;
  header?: ComponentChildren;
  footer?: ComponentChildren;
  /** Starts at the end. Whenever the reader is at the end and this is set, new rows keep it there. */
  follows?: boolean;
  /** The index of a row to start at instead. Its element must have `data-start`. */
  startAt?: number;
};

/** A scrolling list that draws only the blocks of rows near the screen, so that its length costs little. */
export function LongList<Item>(props: Props<Item>) {
  const { label, items, rowHeight, children, header, footer, follows, startAt } = props;
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const place = useRef({ isPinned: follows === true && startAt === undefined, top: 0 }).current;
  const toEnd = () => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });

  useLayoutEffect(() => {
    const first = content.current?.querySelector<HTMLElement>("[data-start]");
    first?.focus({ preventScroll: true });
    first?.scrollIntoView({ block: "center" });
    const observer = new ResizeObserver(() => place.isPinned && toEnd());
    observer.observe(content.current as Element);
    observer.observe(scroller.current as Element);
    return () => observer.disconnect();
  }, []);

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current as HTMLElement;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    // Rows that are drawn late move the end away too, so only a move upwards lets go of it.
    if (isAtEnd) place.isPinned ||= follows === true;
    else if (scrollTop < place.top) place.isPinned = false;
    place.top = scrollTop;
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!["Home", "End"].includes(event.key) || (event.target as Element).matches("input, textarea")) return;
    event.preventDefault();
    place.isPinned = event.key === "End";
    if (place.isPinned) toEnd();
    else scroller.current?.scrollTo({ top: 0 });
  }

  // What a reader unfolds should stay where it is.
  function onClick(event: MouseEvent) {
    if ((event.target as Element).closest("[aria-expanded]")) place.isPinned = false;
  }

  const blocks = Array.from({ length: Math.ceil(items.length / ROWS_PER_BLOCK) }, (_, at) => at * ROWS_PER_BLOCK);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus
    <section class="scroller" aria-label={label} tabIndex={0} ref={scroller} {...{ onScroll, onKeyDown, onClick }}>
      <div class="rows" ref={content}>
        {header}
        {blocks.map((start) => (
          <Block
            key={start}
            scroller={scroller}
            isNearAtFirst={Math.abs(start + ROWS_PER_BLOCK / 2 - (startAt ?? 0)) <= ROWS_PER_BLOCK}
            guess={Math.min(ROWS_PER_BLOCK, items.length - start) * rowHeight}
            draw={() => items.slice(start, start + ROWS_PER_BLOCK).map(children)}
          />
        ))}
        {footer}
      </div>
    </section>
  );
}

type BlockProps = {
  scroller: RefObject<HTMLElement | null>;
  isNearAtFirst: boolean;
  guess: number;
  draw(): ComponentChildren;
};

function Block({ scroller, isNearAtFirst, guess, draw }: BlockProps) {
  const element = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<{ isNear: boolean; height?: number }>({ isNear: isNearAtFirst });
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting, boundingClientRect, target } = entries.at(-1) as IntersectionObserverEntry;
        const isNear = isIntersecting || target.contains(document.activeElement);
        setState((old) => (old.isNear === isNear ? old : { isNear, height: boundingClientRect.height }));
      },
      { root: scroller.current, rootMargin: "1000px" },
    );
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="block" ref={element} style={state.isNear ? {} : { height: `${state.height ?? guess}px` }}>
      {state.isNear && draw()}
    </div>
  );
}
