package session

import "limbic/limb/screens"

// Far is a screen of another machine, which the limb proxies.
type Far = screens.Far

// ParseFar reads the NAME=ADDR pairs of VNC and RDP screens.
var ParseFar = screens.ParseFar
