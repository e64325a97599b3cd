package catalog

var (
	marks = Arg{Name: "marks", Type: Boolean, Help: "picture each control with its ref"}
	grid  = Arg{Name: "grid", Type: Integer, Min: 10, Max: 2000, True: 100, Help: "picture a numbered grid with lines this far apart; true for 100"}
)

// The verbs that show a whole screen, on every surface.
var (
	analyze = Action{Verb: "analyze", Query: true, Example: "query=price",
		Help: "List the elements and text, what is in view first",
		Args: []Arg{
			limit,
			{Name: "query", Type: String, Help: "only the rows and elements that hold this text"},
			within, marks, grid,
			{Name: "format", Type: String, Enum: []string{"text", "json", "png", "jpeg", "webp"}, Help: "json: elements, with their boxes; an image format: a picture too"},
		}}
	screenshot = Action{Verb: "screenshot", Query: true, Target: MayTarget, Example: "format=png",
		Help: "Capture the screen, a region or an element as an artifact",
		Args: []Arg{
			{Name: "region", Type: Region, Help: "x,y,width,height"},
			{Name: "zoom", Type: Boolean, Help: "enlarge the region or element"},
			marks, grid,
			{Name: "max_width", Type: Integer, Min: 16, Max: 1 << 13, Help: "shrink it to this many pixels; x and y then follow a whole picture"},
			{Name: "format", Type: String, Enum: []string{"png", "jpeg", "webp"}, Help: "a page is jpeg and a desktop png unless you say"},
		}}
)
