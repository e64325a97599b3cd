//go:build linux

package system

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"limbic/drivers/drivertest"
)

// only leaves nothing on the path but the named programs, so that no test can reach the machine's own services.
func (u *user) only(programs ...string) (bin string) {
	bin = u.TempDir()
	for _, program := range programs {
		path := "/usr/bin/" + program
		must(os.Stat(path))
		check(os.Symlink(path, bin+"/"+program))
	}
	u.Setenv("PATH", bin)
	return bin
}

// fake installs a program that refuses every command line but those in cases. They read $v, and call keep to change it.
func fake(bin, name, start, cases string) (state string) {
	state = bin + "/" + name + ".state"
	put(state, start+"\n", 0o600)
	put(bin+"/"+name, "#!/bin/sh\nread v <"+state+"\nkeep() { [ -e "+state+".stuck ] || echo \"$1\" >"+state+"; }\nIFS='|'\ncase \"$*\" in\n"+
		cases+"\n*) echo \"refused: $*\" >&2; exit 64;;\nesac\n", 0o700)
	return state
}

func (u *user) on(env []string) {
	u.cmd.Env = map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		u.cmd.Env[name] = value
	}
}

func TestAMissingToolIsNamed(t *testing.T) {
	u := newUser(t)
	u.only()
	u.gets(u.do("intent://volume/get"), "failed no unsupported", "install wpctl (package wireplumber) or pactl")
	u.gets(u.do("intent://notify/run?text=a"), "failed no unsupported", "libnotify-bin")
	u.gets(u.do("intent://volume/set"), "failed no bad_request")
}

func TestSettingsAreReadBack(t *testing.T) {
	u := newUser(t)
	t.Setenv("XDG_SESSION_ID", "")
	bin := u.only()
	wifi := fake(bin, "nmcli", "enabled", `'radio|wifi') echo $v;; 'radio|wifi|on') keep enabled;; 'radio|wifi|off') keep disabled;;`)
	u.gets(u.do("intent://wifi/get"), "ok yes", `"value":true`, `"via":"nmcli"`)
	u.gets(u.do("intent://wifi/set?value=on"), "noop yes")
	u.gets(u.do("intent://wifi/set?value=off"), "ok yes", `"value":false`)
	put(wifi+".stuck", "", 0o600)
	u.gets(u.do("intent://wifi/set?value=on"), "failed yes mismatch", "value=false")
	put(wifi, "peculiar\n", 0o600)
	u.gets(u.do("intent://wifi/set?value=on"), "failed no unsupported", `"seen":"peculiar"`)

	fake(bin, "timedatectl", "UTC", `'show|--property=Timezone|--value') echo $v;; '--no-ask-password|set-timezone|Etc/GMT+3') keep $3;;`)
	u.gets(u.do("intent://timezone/set?value=Etc/GMT+3"), "ok yes", `"seen":"Etc/GMT+3"`)
	u.gets(u.do("intent://timezone/set?value=Mars/Olympus"), "failed yes script_failed", "refused")
	for _, zone := range []string{"--help", "UTC; true", "../x", ""} {
		u.gets(u.do("intent://timezone/set", "value", zone), "failed no bad_request")
	}

	fake(bin, "brightnessctl", "7", `'--class=backlight|--machine-readable|info') echo acpi_video0,backlight,$v,$((v*100/7))%,7;;
		'--class=backlight|set|'*%) keep $(((${3%\%}*7+99)/100));;`)
	u.gets(u.do("intent://brightness/set?value=50"), "ok yes", `"value":57`)

	lock := fake(bin, "loginctl", "no", `'show-session|--property=LockedHint|--value|--|auto') echo $v;; '--no-ask-password|lock-session|--|auto') keep yes;;`)
	u.gets(u.do("intent://lock/run"), "ok yes", `"value":true`)
	put(lock, "no\n", 0o600)
	put(lock+".stuck", "", 0o600)
	u.gets(u.do("intent://lock/run"), "unknown unknown unconfirmed")

	fake(bin, "wpctl", "", "")
	u.gets(u.do("intent://volume/get"), "failed no script_failed", "refused")
	fake(bin, "amixer", "87:on", `'sget|Master') printf '%s\n' "Simple mixer control 'Master',0" '  Limits: Playback 0 - 87' "  Mono: Playback ${v%:*} [$((${v%:*}*100/87))%] [-20.25dB] [${v#*:}]";;
		'sset|Master|'*%) keep $((${3%\%}*87/100)):${v#*:};; 'sset|Master|mute') keep ${v%:*}:off;;`)
	u.gets(u.do("intent://volume/set?value=40&muted=true"), "ok yes", `"via":"amixer"`, `"value":39`, `"muted":true`)
}

// A sound server with no session manager opens none of the machine's devices.
const soundServer = `
context.properties = { core.daemon = true core.name = pipewire-0 support.dbus = false }
context.spa-libs = { audio.convert.* = audioconvert/libspa-audioconvert support.* = support/libspa-support }
context.modules = [
	{ name = libpipewire-module-protocol-native } { name = libpipewire-module-access } { name = libpipewire-module-metadata }
	{ name = libpipewire-module-client-node } { name = libpipewire-module-adapter }
	{ name = libpipewire-module-protocol-pulse args = { server.address = [ "unix:native" ] } }
]
context.objects = [
	{ factory = metadata args = { metadata.name = default } }
	{ factory = adapter args = { factory.name = support.null-audio-sink node.name = quiet media.class = Audio/Sink audio.position = [ FL FR ]
		adapter.auto-port-config = { mode = dsp monitor = true position = preserve } } }
]`

func TestVolumeOnPipeWire(t *testing.T) {
	u := newUser(t)
	dir := must(os.MkdirTemp("", "sound")) // short enough for a socket
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	env := []string{"XDG_RUNTIME_DIR=" + dir, "PIPEWIRE_RUNTIME_DIR=" + dir, "PIPEWIRE_REMOTE=pipewire-0", "PULSE_SERVER=unix:" + dir + "/pulse/native",
		"HOME=" + dir, "XDG_CONFIG_HOME=" + dir, "DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:"}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command("/usr/bin/"+program, args...)
		cmd.Env, cmd.Stderr = env, t.Output()
		return cmd
	}
	put(dir+"/server.conf", soundServer, 0o600)
	drivertest.Start(t, command("pipewire", "-c", dir+"/server.conf"))
	drivertest.Until(t, "PipeWire", func() bool {
		return command("pw-metadata", "-n", "default", "0", "default.audio.sink", `{"name":"quiet"}`, "Spa:String:JSON").Run() == nil
	})
	u.on(env)
	for _, tool := range []string{"wpctl", "pactl"} {
		u.only(tool)
		u.gets(u.do("intent://volume/set?value=50&muted=true"), "ok yes", `"value":50`, `"muted":true`, `"via":"`+tool+`"`)
		if dump := string(must(command("pw-dump").Output())); !strings.Contains(dump, `"mute": true`) || !strings.Contains(dump, `"channelVolumes": [ 0.125`) {
			t.Errorf("after %s, the sink is not muted at a half cubed", tool)
		}
		u.gets(u.do("intent://volume/set?muted=false"), "ok yes", `"value":50`)
		u.gets(u.do("intent://volume/set?value=7"), "ok yes")
		u.gets(u.do("intent://volume/set?value=7"), "noop yes")
		u.gets(u.do("intent://volume/get"), "ok yes", `"value":7`, `"muted":false`)
	}
}

func TestNotifyOnDunst(t *testing.T) {
	d := drivertest.Desk(t, "x11")
	u := newUser(t)
	u.on(d.Env())
	put(u.home+"/dunstrc", "[global]\nmarkup = full\n", 0o600)
	drivertest.Start(t, d.Command("dunst", "-config", u.home+"/dunstrc"))
	drivertest.Until(t, "dunst", func() bool { return d.Command("dunstctl", "count").Run() == nil })
	u.gets(u.do("intent://notify/run", "title", `--help \n`, "text", `-u $(id) C:\new <b>茶</b> &`), "ok yes")
	var history struct {
		Data [][]struct{ Summary, Body struct{ Data string } }
	}
	drivertest.Until(t, "the notification", func() bool {
		d.Run(t, "dunstctl", "close-all")
		check(json.Unmarshal([]byte(d.Run(t, "dunstctl", "history")), &history))
		return len(history.Data[0]) > 0
	})
	if got := history.Data[0][0]; got.Summary.Data != `--help \n` || got.Body.Data != `-u $(id) C:\new &lt;b&gt;茶&lt;/b&gt; &amp;` {
		t.Errorf("dunst got %q", got)
	}
	u.cmd.Env["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + u.home + "/absent"
	u.gets(u.do("intent://notify/run?text=a"), "failed yes script_failed")
}

func TestOpenWithXDGOpen(t *testing.T) {
	u := newUser(t)
	data := u.home + "/data"
	put(u.home+"/viewer", "#!/bin/sh\nprintf '%s\\n' \"$@\" >>~/opened\ncase $1 in *stay*) read x <~/close;; esac\n", 0o700)
	put(data+"/applications/viewer.desktop", "[Desktop Entry]\nType=Application\nName=Viewer\nExec="+u.home+"/viewer %u\n", 0o600)
	put(data+"/mimeapps.list", "[Default Applications]\ntext/plain=viewer.desktop\nx-scheme-handler/http=viewer.desktop\n", 0o600)
	u.on([]string{"XDG_DATA_HOME=" + data, "XDG_CONFIG_HOME=" + data, "XDG_CONFIG_DIRS=" + data, "XDG_CURRENT_DESKTOP=X-Generic",
		"DISPLAY=none", "WAYLAND_DISPLAY=", "DBUS_SESSION_BUS_ADDRESS=disabled:", "BROWSER=false"})
	const name, address = "-a $(b) c.txt", "http://127.0.0.1:1/?a=$(b)&c=d"
	put(u.in+"/"+name, "words\n", 0o600)
	u.gets(u.do("intent://open/run", "path", name), "ok yes")
	u.awaitLine(u.home + "/opened")
	u.gets(u.do("intent://open/run", "url", address+" e"), "ok yes")

	for name, text := range map[string]string{"a.DESKTOP": "", "a.jar": "", "script.txt": "#!/bin/sh\n", "elf": "\x7fELF", "entry.txt": "# a\n[Desktop Entry]\n"} {
		put(u.in+"/"+name, text, 0o600)
		u.gets(u.do("intent://open/run", "path", name), "blocked no no_grant", "program")
	}
	put(u.in+"/marked.txt", "words\n", 0o700)
	check(os.Symlink("a.jar", u.in+"/link.txt"))
	for _, path := range []string{"marked.txt", "link.txt", "~/opened", "state/limb/a.key"} {
		u.gets(u.do("intent://open/run", "path", path), "blocked no no_grant")
	}
	for _, url := range []string{"file://" + u.home + "/viewer", "--help", "viewer:x", "http:x", "http://a:b@127.0.0.1:1/"} {
		u.gets(u.do("intent://open/run", "url", url), "failed no bad_request")
	}
	want := []string{u.in + "/" + name, address + "%20e", ""}
	drivertest.Until(t, strings.Join(want, " "), func() bool { return slices.Equal(strings.Split(contents(u.home+"/opened"), "\n"), want) })

	u.gets(u.sh("mkfifo close"), "ok yes")
	u.gets(u.do("intent://open/run?url=http://127.0.0.1:1/stay"), "ok yes", `"pending":true`)
	check(os.WriteFile(u.home+"/close", []byte("\n"), 0))

	fake(u.only(), "xdg-open", "", "")
	u.gets(u.do("intent://open/run", "url", address), "failed yes script_failed")
}
