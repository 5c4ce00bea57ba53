// A short entry for each export: its comment, its signatures, one table of members and its examples.
import { makeRecursiveVisitor, ReflectionKind } from "typedoc";
import { MarkdownTheme, MarkdownThemeContext } from "typedoc-plugin-markdown";

/** What the entry points export. The other reflections are types that those name. */
export const exported = new WeakSet();

const GROUPS = { class: "Classes", function: "Functions", const: "Constants", type: "Types" };
const SUPPORTING = "Supporting types";

function keywordOf(each) {
  if (each.kindOf(ReflectionKind.Class)) return "class";
  if (each.kindOf(ReflectionKind.Function)) return "function";
  return each.kindOf(ReflectionKind.Variable) ? "const" : "type";
}
const groupOf = (each) => (exported.has(each) ? GROUPS[keywordOf(each)] : SUPPORTING);
const anchorOf = (each) => `${keywordOf(each)}-${each.name.toLowerCase()}`;

const paragraphs = (...parts) => parts.flat(Infinity).filter(Boolean).join("\n\n");
const codeBlock = (lines) => lines.length > 0 && ["```ts signature", ...lines, "```"].join("\n");

/** `Callback<[a: A], R>` only changes how the compiler compares parameters, so it is shown as `(a: A) => R`. */
export const isCallback = (type) => type.name === "Callback" && type.typeArguments?.[0].elements;
const asArrow = ({ typeArguments: [args, result] }, show) =>
  `(${args.elements.map(show).join(", ")}) => ${show(result)}`;
const arrows = makeRecursiveVisitor({
  reference(type) {
    if (isCallback(type)) type.stringify = () => asArrow(type, String);
  },
});

/** A type as code, without the default type arguments that the compiler spells out. */
function plain(type) {
  type.visit(arrows);
  return String(type).replace(/<unknown(, unknown|, NeedsContext)*>/g, "");
}

const cell = (markdown) =>
  markdown
    .replace(/\\<`unknown`(, `unknown`)*\\>/g, "")
    .replace(/\s+/g, " ")
    .replace(/^ ?\\\| /, "")
    .replace(/(?<!\\)\|/g, "\\|");
const nameOf = ({ name, flags }) =>
  `${flags.isRest ? "..." : ""}${name.replace("__namedParameters", "options")}${flags.isOptional ? "?" : ""}`;
const typeParametersOf = ({ typeParameters }) =>
  typeParameters?.length ? `<${typeParameters.map(({ name }) => name).join(", ")}>` : "";

export const commentsOf = (each) =>
  [each, each.getSignature, ...(each.signatures ?? [])].flatMap((part) => part?.comment ?? []);

function signatureOf(name, signature) {
  const parameters = (signature.parameters ?? [])
    .filter((parameter) => parameter.name !== "this")
    .map((parameter) => `${nameOf(parameter)}${parameter.defaultValue ? "?" : ""}: ${plain(parameter.type)}`);
  const head = `${name}${typeParametersOf(signature)}`;
  const result = signature.kindOf(ReflectionKind.ConstructorSignature) ? "" : `: ${plain(signature.type)}`;
  const line = `${head}(${parameters.join(", ")})${result}`;
  return line.length <= 110 ? line : `${head}(\n${parameters.map((each) => `  ${each},\n`).join("")})${result}`;
}

/** The members that a class or an object type spells out, and the types from which it takes the rest. */
function shapeOf(each) {
  const parts = each.type?.type === "intersection" ? each.type.types : [];
  const isLiteral = (part) => part.declaration?.children;
  const members = [each, ...parts.filter(isLiteral).map((part) => part.declaration)]
    .flatMap((owner) => owner.children ?? [])
    // Names that start with "~" exist only for the compiler.
    .filter(({ name, inheritedFrom }) => !name.startsWith("~") && !(inheritedFrom && each.extendedTypes));
  const bases = each.extendedTypes ?? parts.filter((part) => !isLiteral(part));
  return { members, bases: members.length > 0 ? bases : [] };
}

class CompactContext extends MarkdownThemeContext {
  constructor(...args) {
    super(...args);
    const { referenceType, someType } = this.partials;
    this.partials = {
      ...this.partials,
      body: (module) => this.#page(module),
      referenceType: (type) => (isCallback(type) ? asArrow(type, (part) => someType(part)) : referenceType(type)),
    };
  }

  urlTo(target) {
    const page = target.parent === this.page.model ? "" : `${target.parent.name}.md`;
    return `${page}#${anchorOf(target)}`;
  }

  #page(module) {
    const all = (module.children ?? []).toSorted((a, b) => a.name.localeCompare(b.name, "en"));
    const groups = [...Object.values(GROUPS), SUPPORTING]
      .map((title) => [title, all.filter((each) => groupOf(each) === title)])
      .filter(([, entries]) => entries.length > 0);
    const link = (each) => `[\`${each.name}\`](#${anchorOf(each)})`;
    return paragraphs(
      `# \`${module.name === "conversable" ? "" : "conversable/"}${module.name}\``,
      "Generated from the doc comments by `npm run docs`. See [how to read it](README.md).",
      groups.map(([title, entries]) => title !== SUPPORTING && `**${title}:** ${entries.map(link).join(", ")}`),
      groups.map(([title, entries]) => [
        `## ${title}`,
        title === SUPPORTING && "The signatures above name these types. They cannot be imported.",
        entries.map((each) => this.#entry(each)),
      ]),
    );
  }

  #entry(each) {
    const { members, bases } = shapeOf(each);
    const hasOwnSection = (member) => each.kindOf(ReflectionKind.Class) && member.kindOf(ReflectionKind.Method);
    const constructors = members.filter((member) => member.kindOf(ReflectionKind.Constructor));
    const others = bases.map((base) => cell(this.partials.someType(base)));
    return [
      `### ${keywordOf(each)} ${each.name}`,
      this.#described(each, [
        ...(each.signatures ?? []).map((signature) => signatureOf(`function ${each.name}`, signature)),
        ...constructors.flatMap(({ signatures }) => signatures.map((one) => signatureOf(`new ${each.name}`, one))),
        ...(each.type && members.length === 0 ? [this.#aliasOf(each)] : []),
      ]),
      this.#table(members.filter((member) => !hasOwnSection(member) && !constructors.includes(member))),
      others.length > 0 && `It also has the members of ${others.join(" and ")}.`,
      members.filter(hasOwnSection).map((method) => [
        `#### ${each.name}.${method.name}`,
        this.#described(
          method,
          method.signatures.map((signature) => signatureOf(method.name, signature)),
        ),
      ]),
    ];
  }

  #aliasOf(each) {
    const head = `${keywordOf(each)} ${each.name}${typeParametersOf(each)} =`;
    const line = `${head} ${plain(each.type)}`;
    const isLongUnion = each.type.type === "union" && line.length > 110;
    return isLongUnion ? [head, ...each.type.types.map(plain)].join("\n  | ") : line;
  }

  #summaryOf(each) {
    return [...new Set(commentsOf(each).map(({ summary }) => this.helpers.getCommentParts(summary)))];
  }

  #examplesOf(each) {
    const tags = commentsOf(each).flatMap((comment) => comment.getTags("@example"));
    // The word after the language tells the docs' test how to compile the block.
    return [
      ...new Set(tags.map(({ content }) => this.helpers.getCommentParts(content).replace("```ts", "```ts example"))),
    ];
  }

  #described(each, lines) {
    return [this.#summaryOf(each), codeBlock(lines), this.#examplesOf(each).map((code) => ["Example:", code])];
  }

  #table(members) {
    if (members.length === 0) return "";
    const rows = members.map((member) => {
      const type = member.signatures
        ? member.signatures.map((signature) => this.partials.functionType([signature])).join("<br>")
        : this.partials.someType(member.type ?? member.getSignature?.type);
      return `| \`${nameOf(member)}\` | ${cell(type)} | ${cell(this.#summaryOf(member).join(" "))} |`;
    });
    return ["| Member | Type | Meaning |", "| --- | --- | --- |", ...rows].join("\n");
  }
}

export class CompactTheme extends MarkdownTheme {
  getRenderContext(page) {
    return new CompactContext(this, page, this.application.options);
  }
}
