import { ConversableAgent, fileStore } from "conversable"; import { uiHandler, chatIdOf } from "conversable/server"; import fs from "fs";
let at; const model={id:"m",async generate(r,{onText}){at=performance.now();onText("Hello there. ".repeat(10));return {content:"Hello there. ".repeat(10),toolCalls:[]}}};
fs.rmSync("/tmp/srv-try/c",{recursive:true,force:true});const store=fileStore("/tmp/srv-try/c"); const agent=new ConversableAgent({name:"A",model,contextWindow:{maxMessages:20}});
const h=uiHandler(agent,{store,authenticate:()=>({userId:"a"})});
const th=agent.thread({store,chatId:await chatIdOf(agent,{store,userId:"a",threadId:"t"})});
const med=a=>a.sort((x,y)=>x-y)[a.length>>1].toFixed(1);
let n=0;for(const size of [20,200,1000]){ for(;n<size;n++) await th.send("hi "+n); const a=[],b=[];
for(let i=0;i<15;i++){let t=performance.now();await th.send("x");a.push(at-t);t=performance.now();await (await h(new Request("http://x/api/chat",{method:"POST",headers:{"content-type":"application/json"},body:JSON.stringify({id:"t",message:{id:crypto.randomUUID(),role:"user",parts:[{type:"text",text:"x"}]}})}))).text();b.push(at-t)}
console.log(size,med(a),med(b))}
