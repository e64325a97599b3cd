package catalog

import "slices"

// RecordGrant allows a desktop to be recorded. That means watching its keyboard, so it is not a default.
const RecordGrant = "desktop.record"

var teachRows = slices.Concat(recording("page", "browser", "the session's tab"), recording("screen", RecordGrant, "an X11 desktop"))

func recording(resource, grant, where string) []*Action {
	return on("teach", resource,
		Action{Verb: "start", Grant: grant, Loads: true,
			Help: "Record what a person does in " + where + ", for as long as steps is called and 30 minutes at most"},
		Action{Verb: "steps", Grant: grant, Loads: true, Query: true, Example: "after=2",
			Help: "Wait up to 20 s for more of the recording: taught, from, ended",
			Args: []Arg{{Name: "after", Type: Integer, Max: 1 << 20, Help: "how many steps the caller has"}}},
		Action{Verb: "stop", Grant: grant, Loads: true, Help: "End the recording, and get all of it: taught"},
	)
}
