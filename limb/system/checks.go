package system

import (
	"regexp"
	"strings"

	"limbic/protocol/wire"
)

const (
	zoneName  = `[A-Za-z][\w+-]{0,30}(?:/[\w+-]{1,30}){0,2}`
	maxNotice = 4096 // bytes
)

// checks refuse what no system's tool should be given.
var checks = map[string]func(*job) error{
	"volume/set": func(j *job) error {
		if !j.has("value") && !j.has("muted") {
			return wire.Errorf(wire.BadRequest, "there is nothing to set").Then("give value, muted or both")
		}
		return nil
	},
	"timezone/set": func(j *job) error {
		if !regexp.MustCompile(`^` + zoneName + `$`).MatchString(j.text("value")) {
			return wire.Errorf(wire.BadRequest, "that is not the name of a time zone").Then("give one such as Europe/Tallinn or UTC")
		}
		j.result.Typed = []string{j.text("value")}
		return nil
	},
	"notify/run": func(j *job) error {
		if size := len(j.text("title")) + len(j.text("text")); size > maxNotice {
			return wire.Errorf(wire.TooLarge, "the notification has %d bytes, and the limit is %d", size, maxNotice).Then("shorten it")
		} else if strings.TrimSpace(j.text("text")) == "" {
			return wire.Errorf(wire.BadRequest, "the notification is empty").Then("give text")
		}
		j.result.Typed = []string{j.text("text")}
		return nil
	},
	"open/run": func(j *job) error {
		_, err := j.openable()
		return err
	},
}
