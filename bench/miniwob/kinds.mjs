import {readdirSync} from "node:fs";
export const impossible={};
export const solvers=Object.fromEntries(readdirSync("/tmp/mw/x/miniwob/html/miniwob").map(f=>f.slice(0,-5)).filter(k=>!/nodelay|-easy|-medium|inbox-(del|forward$|imp|reply|star|nosc)|circle|angle|midpoint/.test(k)).map(k=>[k,async()=>{throw new Error("x")}]));
