import MarkdownIt from "markdown-it";
import { useMemo } from "preact/hooks";

// A model's text is untrusted. HTML stays text, and an image becomes a link, since loading it could leak the chat.
const markdown = new MarkdownIt({ html: false, linkify: true, breaks: true }).disable("image");
markdown.renderer.rules.link_open = (tokens, at, options, _env, renderer) => {
  tokens[at]?.attrSet("target", "_blank");
  tokens[at]?.attrSet("rel", "noopener noreferrer");
  return renderer.renderToken(tokens, at, options);
};

export function Markdown({ text }: { text: string }) {
  const html = useMemo(() => markdown.render(text), [text]);
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
