package system

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

var linuxIntents = map[string][]tool{
	"volume": {
		{program: "wpctl", install: "wireplumber", get: wpctlVolume,
			do: setVolume("set-volume @DEFAULT_AUDIO_SINK@", "set-mute @DEFAULT_AUDIO_SINK@", "1", "0")},
		{program: "pactl", install: "pulseaudio-utils", get: pactlVolume,
			do: setVolume("set-sink-volume @DEFAULT_SINK@", "set-sink-mute @DEFAULT_SINK@", "1", "0")},
		{program: "amixer", install: "alsa-utils", get: amixerVolume,
			do: setVolume("sset Master", "sset Master", "mute", "unmute")},
	},
	"brightness": {{program: "brightnessctl", install: "brightnessctl", get: brightness,
		do: func(u *use) error { return u.tell("--class=backlight", "set", u.percent()) }}},
	"wifi": {{program: "nmcli", install: "network-manager",
		get: func(u *use) (reading, error) { return u.truth("enabled", "disabled", "radio", "wifi") },
		do:  func(u *use) error { return u.tell("radio", "wifi", u.either("value", "on", "off")) }}},
	"timezone": {{program: "timedatectl", install: "systemd", get: timezone,
		do: func(u *use) error { return u.tell("--no-ask-password", "set-timezone", u.text("value")) }}},
	"lock": {{program: "loginctl", install: "systemd", goal: value(true).fields,
		get: func(u *use) (reading, error) {
			return u.truth("yes", "no", "show-session", "--property=LockedHint", "--value", "--", u.session())
		},
		do: func(u *use) error { return u.tell("--no-ask-password", "lock-session", "--", u.session()) }}},
	"open": {{program: "xdg-open", install: "xdg-utils", do: (*use).open}},
	"notify": {{program: "notify-send", install: "libnotify-bin", do: func(u *use) error {
		return u.tell("--app-name=Limbic", "--", cmp.Or(u.text("title"), "Limbic"), plainBody.Replace(u.text("text")))
	}}},
}

// plainBody keeps a notification's text as it is: notify-send reads escapes in it, and the desktop reads markup.
var plainBody = strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;")

func (u *use) percent() string { return fmt.Sprint(u.call.Args["value"], "%") }

func (u *use) either(arg, yes, no string) string {
	if u.call.Args[arg] == true {
		return yes
	}
	return no
}

// session names the login session. To logind, auto is the caller's own, or else its user's graphical one.
func (u *use) session() string {
	id, given := u.cmd.Env["XDG_SESSION_ID"]
	if !given {
		id = os.Getenv("XDG_SESSION_ID")
	}
	return cmp.Or(id, "auto")
}

// match asks the tool, and returns the groups of pattern in its answer.
func (u *use) match(pattern string, args ...string) ([]string, error) {
	answer, err := u.ask(args...)
	if err != nil {
		return nil, err
	}
	groups := regexp.MustCompile(pattern).FindStringSubmatch(answer)
	if groups == nil {
		return nil, u.puzzled(answer)
	}
	return groups[1:], nil
}

func (u *use) truth(yes, no string, args ...string) (reading, error) {
	m, err := u.match("^("+yes+"|"+no+")$", args...)
	return value(err == nil && m[0] == yes), err
}

func number(digits string) float64 {
	n, _ := strconv.ParseFloat(digits, 64) // a pattern has matched it
	return n
}

// step is the size, in per cent, of one of so many steps.
func step(steps float64) int { return int(math.Ceil(100 / max(steps, 1))) }

func volume(percent float64, muted bool, slack int) reading {
	return reading{map[string]any{"value": int(math.Round(percent)), "muted": muted}, slack}
}

// setVolume mutes before it changes the level and unmutes after, so that the wrong level is never heard.
func setVolume(level, mute, on, off string) func(*use) error {
	return func(u *use) (err error) {
		if u.call.Args["muted"] == true {
			err = u.tell(append(strings.Fields(mute), on)...)
		}
		if err == nil && u.has("value") {
			err = u.tell(append(strings.Fields(level), u.percent())...)
		}
		if err == nil && u.call.Args["muted"] == false {
			err = u.tell(append(strings.Fields(mute), off)...)
		}
		return err
	}
}

func wpctlVolume(u *use) (reading, error) {
	m, err := u.match(`(?m)^Volume: (\d+\.\d+)( \[MUTED\])?`, "get-volume", "@DEFAULT_AUDIO_SINK@")
	if err != nil {
		return reading{}, err
	}
	return volume(100*number(m[0]), m[1] != "", 0), nil
}

func pactlVolume(u *use) (reading, error) {
	level, err := u.match(`^Volume:.*?(\d+)%`, "get-sink-volume", "@DEFAULT_SINK@")
	if err != nil {
		return reading{}, err
	}
	muted, err := u.match(`^Mute: (yes|no)`, "get-sink-mute", "@DEFAULT_SINK@")
	return volume(number(level[0]), err == nil && muted[0] == "yes", 0), err
}

func amixerVolume(u *use) (reading, error) {
	m, err := u.match(`(?s)Limits:[^\d\n-]*(-?\d+) - (-?\d+).*?\[(\d+)%\]([^\n]*)`, "sget", "Master")
	if err != nil {
		return reading{}, err
	}
	return volume(number(m[2]), strings.Contains(m[3], "[off]"), step(number(m[1])-number(m[0]))), nil
}

// brightness reads "device,class,level,per cent,highest level". Without the class, it could be a keyboard's lamp.
func brightness(u *use) (reading, error) {
	m, err := u.match(`,backlight,\d+,(\d+)%,(\d+)`, "--class=backlight", "--machine-readable", "info")
	if err != nil {
		return reading{}, err
	}
	return reading{value(int(number(m[0]))).fields, step(number(m[1]))}, nil
}

func timezone(u *use) (reading, error) {
	m, err := u.match(`^(`+zoneName+`)$`, "show", "--property=Timezone", "--value")
	if err != nil {
		return reading{}, err
	}
	return value(m[0]), nil
}
