// Answers a refund that waits, from another process. The customer's open page then goes on by itself.
// The server prints this command. The inspector can answer too: npx conversable inspect --store .chats
import { userInfo } from "node:os";
import { fileStore } from "conversable";
import { answerQuestion } from "conversable/server";

const [ticket, verdict, reason] = process.argv.slice(2);
if (!ticket || (verdict !== "yes" && verdict !== "no")) throw new Error("Usage: staff.ts TICKET yes|no [REASON]");

const [chatId, questionId] = JSON.parse(Buffer.from(ticket, "base64url").toString());
const answer = { approve: verdict === "yes", reason, by: userInfo().username };
const store = fileStore(process.env.CHATS ?? ".chats");
console.log((await answerQuestion(chatId, { store, questionId, answer })) ? "Answered." : "It already has an answer.");
