package session

import (
	"context"
	"maps"
	"os"
	"sync"

	"limbic/drivers/desktop"
	"limbic/drivers/x11"
	"limbic/limb/reflex"
)

// getenv reads the caller's variable on the built-in limb, and the limb's own on any other.
func getenv(caller map[string]string, name string) string {
	if caller != nil {
		return caller[name]
	}
	return os.Getenv(name)
}

type displayKey struct{ name, authority string }

// display is a desktop. Its keyboard and mouse go to one command or batch at a time.
type display struct {
	screen *desktop.Screen
	turn   turn
}

type displays struct {
	mu   sync.Mutex
	open map[displayKey]*display
}

func (d *displays) get(key displayKey) (*display, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.open[key]; known != nil && known.screen.Alive() {
		return known, nil
	} else if known != nil {
		_ = known.screen.Close() // it is dead
		delete(d.open, key)
	}
	driver, err := x11.Open(key.name, key.authority)
	if err != nil {
		return nil, err
	}
	opened := &display{desktop.New(driver, nil).NewScreen(), newTurn()}
	for other, known := range d.open {
		if other.name == key.name {
			opened.turn = known.turn // one keyboard, whatever the credentials
		}
	}
	d.open[key] = opened
	return opened, nil
}

func (d *displays) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, known := range d.open {
		_ = known.screen.Close() // nothing more can be done about it
	}
	clear(d.open)
}

// desktopPlace is a desktop:// command's reflex.Place.
type desktopPlace struct {
	displays *displays
	session  *session
	env      map[string]string
	held     *display
}

func (p *desktopPlace) Screen(ctx context.Context) (*reflex.Screen, error) {
	if p.held == nil {
		found, err := p.displays.get(displayKey{getenv(p.env, "DISPLAY"), getenv(p.env, "XAUTHORITY")})
		if err == nil {
			err = found.turn.take(ctx, "the desktop")
		}
		if err != nil {
			return nil, err
		}
		p.held = found
	}
	screens := p.session.desktops
	if screens[p.held.screen] == nil {
		maps.DeleteFunc(screens, func(old *desktop.Screen, _ *reflex.Screen) bool { return !old.Alive() })
		screens[p.held.screen] = p.session.reflex.NewScreen(p.held.screen)
	}
	return screens[p.held.screen], nil
}

func (p *desktopPlace) Verb(string) reflex.Verb { return nil }

func (p *desktopPlace) After(*reflex.Step) {}

func (p *desktopPlace) leave() {
	if p.held != nil {
		p.held.turn.give()
	}
}
