// All that the two sides share about the tool.
import { Type } from "conversable";

export const refundSpec = {
  name: "refund",
  description: "Refund an order.",
  parameters: Type.Object({ order: Type.String(), euros: Type.Number({ exclusiveMinimum: 0 }) }),
  needsApproval: true,
};
