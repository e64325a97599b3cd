// Package apps has small GTK and Qt programs that record what is done with them.
// Tests run them from this folder; those that bench runs too are embedded.
package apps

import _ "embed" // for the programs

// GTKForm is the source of gtk_form.py.
//
//go:embed gtk_form.py
var GTKForm string

// QtForm is the source of qt_form.py.
//
//go:embed qt_form.py
var QtForm string
