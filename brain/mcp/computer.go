package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"limbic/protocol/wire"
)

// notch is how many pixels one unit of scroll_amount, a click of the wheel, stands for.
const notch = 120

// trained maps the action names that computer-use models know onto the catalogue's.
var trained = map[string]map[string]any{
	"left_click":      {"action": "click"},
	"double_click":    {"action": "click", "count": 2},
	"triple_click":    {"action": "click", "count": 3},
	"right_click":     {"action": "click", "button": "right"},
	"middle_click":    {"action": "click", "button": "middle"},
	"mouse_move":      {"action": "hover"},
	"left_click_drag": {"action": "drag"},
}

// translate rewrites the computer-use dialect in place, in a batch's steps too.
// What it does not know, it leaves for the catalogue to judge.
func translate(args map[string]any) error {
	maps.DeleteFunc(args, func(_ string, value any) bool { return value == nil })
	name, _ := args["action"].(string)
	maps.Copy(args, trained[name])
	switch args["action"] {
	case "drag":
		rename(args, "coordinate", "to")
		rename(args, "start_coordinate", "coordinate")
	case "key":
		rename(args, "text", "key")
	case "zoom":
		if err := corners(args); err != nil {
			return err
		}
	case "wait":
		return wire.Errorf(wire.Unsupported, "there is no wait: each action waits up to %v for the screen to rest", wire.MaxSettle).Then("take a screenshot")
	case "scroll":
		if err := distance(args); err != nil {
			return err
		}
	}
	if steps, ok := unpack(args["steps"]).([]any); ok {
		args["steps"] = steps
		for _, step := range steps {
			if step, ok := step.(map[string]any); ok {
				if err := translate(step); err != nil {
					return err
				}
			}
		}
	}
	if point, given := args["coordinate"]; given {
		if s, ok := point.(string); ok {
			point = "[" + strings.Trim(s, "[]() ") + "]"
		}
		pair, _ := unpack(point).([]any)
		if len(pair) != 2 || args["x"] != nil || args["y"] != nil {
			return wire.Errorf(wire.BadRequest, "coordinate is not one point").Then("give either coordinate as [x, y], or x and y")
		}
		args["x"], args["y"] = pair[0], pair[1]
		delete(args, "coordinate")
	}
	return nil
}

func rename(args map[string]any, from, to string) {
	if args[from] != nil && args[to] == nil {
		args[to] = args[from]
		delete(args, from)
	}
}

// corners turns zoom, whose region is two corners, into a screenshot, whose region is a corner and a size.
func corners(args map[string]any) error {
	var box []float64
	data, _ := json.Marshal(unpack(args["region"])) // it came from JSON
	if json.Unmarshal(data, &box) != nil || len(box) != 4 || box[2] <= box[0] || box[3] <= box[1] {
		return wire.Errorf(wire.BadRequest, "zoom needs a region").Then("give its corners as [x1, y1, x2, y2]")
	}
	args["action"], args["region"] = "screenshot", []any{box[0], box[1], box[2] - box[0], box[3] - box[1]}
	return nil
}

func distance(args map[string]any) error {
	if args["scroll_direction"] == nil {
		return nil
	}
	amount := 3.0
	if given := args["scroll_amount"]; given != nil {
		var err error
		if amount, err = strconv.ParseFloat(fmt.Sprint(given), 64); err != nil || amount < 0 {
			return wire.Errorf(wire.BadRequest, "scroll_amount cannot be %.40q", fmt.Sprint(given)).Then("give a number of wheel clicks")
		}
	}
	switch direction := fmt.Sprint(args["scroll_direction"]); direction {
	case "up":
		args["dy"] = -amount * notch
	case "down":
		args["dy"] = amount * notch
	case "left":
		args["dx"] = -amount * notch
	case "right":
		args["dx"] = amount * notch
	default:
		return wire.Errorf(wire.BadRequest, "scroll_direction cannot be %.40q", direction).Then("give up, down, left or right")
	}
	delete(args, "scroll_direction")
	delete(args, "scroll_amount")
	return nil
}

// unpack reads a value that arrived as JSON in a string, keeping the digits of its numbers.
func unpack(value any) any {
	s, ok := value.(string)
	if !ok || !json.Valid([]byte(s)) {
		return value
	}
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // valid
	return value
}
