package catalog

// The verbs that show a whole screen, on every surface.
var (
	analyze = Action{Verb: "analyze", Query: true, Example: "query=price", Phrases: []string{"look at the page", "what is on the screen"},
		Help: "List the elements and text, what is in view first",
		Args: []Arg{
			limit,
			{Name: "query", Type: String, Help: "only the rows and elements that hold this text"},
			within,
		}}
	screenshot = Action{Verb: "screenshot", Query: true, Target: MayTarget, Example: "format=png", Phrases: []string{"take a screenshot"},
		Help: "Capture the screen, a region or an element as an artifact",
		Args: []Arg{
			{Name: "region", Type: Region, Help: "x,y,width,height"},
			{Name: "format", Type: String, Enum: []string{"png", "jpeg"}, Help: "a page is jpeg and a desktop png unless you say"},
		}}
)
