import Quill from "quill";
import "quill/dist/quill.snow.css";
import { linesOf, markup, report } from "./common.mjs";

const editor = new Quill(markup('<h1>Message</h1><div id="editor"><p>Draft</p></div>')("#editor"), { theme: "snow" });
const tell = () => report({ html: editor.getSemanticHTML().replaceAll("&nbsp;", " "), lines: linesOf(editor.getText()) });
editor.on("text-change", tell);
tell();
