import { $generateHtmlFromNodes } from "@lexical/html";
import { registerRichText } from "@lexical/rich-text";
import { $createParagraphNode, $createTextNode, $getRoot, createEditor, FORMAT_TEXT_COMMAND } from "lexical";
import { linesOf, markup, report } from "./common.mjs";

const find = markup('<h1>Message</h1><button>Bold</button><div id="editor" contenteditable role="textbox" style="border: 1px solid"></div>');
const editor = createEditor({ namespace: "message", onError: (error) => { throw error; } });
editor.setRootElement(find("#editor"));
registerRichText(editor);
// Without Lexical's attributes and wrappers, the markup is that of the other editors.
const plain = (html) => html.replace(/<(\w+) [^>]*>/g, "<$1>").replace(/<\/?(span|b)>|<br>(?=<\/p>)/g, "");
editor.registerUpdateListener(() => editor.read(() => report({ html: plain($generateHtmlFromNodes(editor)), lines: linesOf($getRoot().getTextContent()) })));
editor.update(() => void $getRoot().append($createParagraphNode().append($createTextNode("Draft"))));
find("button").addEventListener("click", () => editor.dispatchCommand(FORMAT_TEXT_COMMAND, "bold"));
