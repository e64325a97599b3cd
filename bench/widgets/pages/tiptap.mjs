import { Editor } from "@tiptap/core";
import StarterKit from "@tiptap/starter-kit";
import { linesOf, markup, report } from "./common.mjs";

const find = markup('<h1>Message</h1><button>Bold</button><div id="editor" style="border: 1px solid"></div>');
const tell = ({ editor }) => report({ html: editor.getHTML(), lines: linesOf(editor.getText()) });
const editor = new Editor({ element: find("#editor"), extensions: [StarterKit], content: "<p>Draft</p>", onCreate: tell, onUpdate: tell });
find("button").addEventListener("click", () => editor.chain().focus().toggleBold().run());
