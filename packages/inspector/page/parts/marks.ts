import { createContext } from "preact";

export type Range = [start: number, end: number];

/** Which parts of a text stand out: those that a search found, or those that differ in a comparison. */
export type Marks = { rangesIn(text: string): Range[]; find?: string };

export const MarksContext = createContext<Marks>({ rangesIn: () => [] });
