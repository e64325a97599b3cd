package cases

import (
	"context"
	"os"
	"strings"

	"limbic/drivers/desk"
)

// Desktop starts an X11 desktop that nobody sees, and returns the variables that lead to it.
// It is for one case. It ends with ctx or at stop, which must be called either way.
func Desktop(ctx context.Context) (env map[string]string, stop func(), err error) {
	home, err := os.MkdirTemp("", "limbic-desktop-")
	if err != nil {
		return nil, nil, err
	}
	variables, end, err := desk.Start(ctx, "x11", home)
	if err != nil {
		_ = os.RemoveAll(home) // it is temporary
		return nil, nil, err
	}
	env = map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env, func() {
		end()
		_ = os.RemoveAll(home) // it is temporary
	}, nil
}
