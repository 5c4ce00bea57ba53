import MarkdownIt from "markdown-it";
import { useMemo } from "preact/hooks";

const markdown = new MarkdownIt({ html: false, breaks: true })
  // A reference's definition would vanish from the page, and with it a line that was said.
  .disable("reference");
const { rules } = markdown.renderer;
const { escapeHtml } = markdown.utils;

// Anything else stays as it was written. A relative address would lead into the inspector itself.
markdown.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

rules.link_open = (tokens, at) => {
  const url = escapeHtml(String(tokens[at]?.attrGet("href")));
  return `<a href="${url}" title="${url}" target="_blank" rel="noreferrer">`;
};

// Fetching an image would tell its server what the address holds, and a model may have been told what to put there.
rules.image = (tokens, at) => {
  const image = tokens[at];
  return `<i class="faint">${escapeHtml(`[Image not loaded: ${image?.content} ${image?.attrGet("src")}]`)}</i>`;
};

// The page's content security policy allows no style attribute.
for (const cell of ["th", "td"])
  rules[`${cell}_open`] = (tokens, at) =>
    `<${cell} class="${/right|center/.exec(String(tokens[at]?.attrGet("style")))?.[0] ?? "left"}">`;

/** A message's Markdown. HTML in it stays text, and no image is loaded. */
export function Markdown({ source }: { source: string }) {
  const html = useMemo(() => markdown.render(source), [source]);
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
