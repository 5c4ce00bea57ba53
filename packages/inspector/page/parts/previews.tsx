import { useContext, useState } from "preact/hooks";
import type { Place, Preview } from "../../src/wire.ts";
import { urlOf, useGet } from "../api.ts";
import { count } from "../format.ts";
import { ChatContext } from "./context.ts";
import { Problem } from "./labels.tsx";
import { MarksContext } from "./marks.ts";
import { Table } from "./table.tsx";
import { Marked, Text } from "./text.tsx";

export const Previews = ({ previews }: { previews: Preview[] }) => (
  <>
    {previews.map((preview, at) => (
      <figure key={at}>
        <Body preview={preview} />
      </figure>
    ))}
  </>
);

function Body({ preview }: { preview: Preview }) {
  const chat = useContext(ChatContext).id;
  if (preview.kind === "file") return <Caption label={preview.label} />;
  const place = { chat, step: preview.step, index: preview.index };
  switch (preview.kind) {
    case "image":
      return (
        <>
          <Caption label={preview.label} />
          <img alt={preview.label} src={urlOf("image", place)} />
        </>
      );
    case "json":
      return <Json place={place} brief={preview.text} isCut={preview.isCut} />;
    case "table":
      return (
        <>
          <figcaption>
            Artifact · {count(preview.rows, "row")} · {count(preview.columns, "column")}
            <Download place={place} format="csv" />
            <Download place={place} format="json" />
          </figcaption>
          <Table place={place} length={preview.rows} />
        </>
      );
  }
}

type ChatPlace = Place & { chat: string };

const Caption = ({ label }: { label: string }) => (
  <figcaption>
    <Marked text={label} />
  </figcaption>
);

const Download = ({ place, format }: { place: ChatPlace; format: string }) => (
  <>
    {" · "}
    <a href={urlOf(`artifact.${format}`, place)} download={`artifact-${place.step}.${format}`}>
      Download {format.toUpperCase()}
    </a>
  </>
);

/** A large artifact is fetched whole only when it is asked for, or searched. */
function Json({ place, brief, isCut }: { place: ChatPlace; brief: string; isCut: boolean }) {
  const [isWanted, setWanted] = useState(false);
  const { find } = useContext(MarksContext);
  const { data, problem } = useGet<{ text: string }>("artifact", isCut && (isWanted || find) ? place : undefined);
  return (
    <>
      <figcaption>
        Artifact
        <Download place={place} format="json" />
      </figcaption>
      {isCut && !data ? (
        <>
          <div class="text code">{brief}</div>
          <button type="button" class="link" aria-expanded={false} onClick={() => setWanted(true)}>
            Show the whole artifact
          </button>
        </>
      ) : (
        <Text text={data?.text ?? brief} form="code" startsWhole={isWanted} />
      )}
      <Problem text={problem} />
    </>
  );
}
