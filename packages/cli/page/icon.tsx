const PATHS = {
  again: "M4 10a6 6 0 1 0 2-4.5L4 7.5M4 3.5v4h4",
  attach: "M15.5 9.5l-5.5 5.5a3.5 3.5 0 0 1-5-5l6-6a2.3 2.3 0 0 1 3.3 3.3L8.5 13a1.1 1.1 0 0 1-1.6-1.6L12 6.3",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  menu: "M3 5h14M3 10h14M3 15h14",
  plus: "M10 4v12M4 10h12",
  search: "M13 13l4 4M14 9A5 5 0 1 1 4 9a5 5 0 0 1 10 0z",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M6 6h8v8H6z",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
