package main

// screen is a program to start, from the repository's root, and what to do to it.
type screen struct {
	name    string
	command string
	input   string // arguments for xdotool
}

const (
	gtkForm = "/usr/bin/python3 drivers/drivertest/apps/gtk_form.py"
	qtForm  = "/usr/bin/python3 drivers/drivertest/apps/qt_form.py /dev/null"
	qt      = "/usr/bin/python3 bench/labels/qt_dialog.py"
	browser = `chromium --no-sandbox --test-type --no-first-run --disable-gpu --force-renderer-accessibility --start-maximized ` +
		`--user-data-dir="$DESK_DIR/browser" --disable-background-networking --host-resolver-rules="MAP * ~NOTFOUND"`
)

// gtkLook sets GTK 3's theme and font for the command that follows it.
func gtkLook(theme, font string) string {
	return `mkdir "$XDG_CONFIG_HOME/gtk-3.0"; printf '[Settings]\ngtk-theme-name=` + theme + `\ngtk-font-name=` + font +
		`\n' >"$XDG_CONFIG_HOME/gtk-3.0/settings.ini"; `
}

// Tuning to the second set would spoil its figure. Once its misses have been studied, it joins the first, and a new one is chosen.
var sets = map[string][]screen{
	"tuning": {
		{"gtk3-form", gtkForm + " 3 /dev/null", ""},
		{"gtk3-menu", gtkForm + " 3 /dev/null", "key A d a alt+f"},
		{"gtk4-form", gtkForm + " 4 /dev/null", ""},
		{"qt-form", qtForm, ""},
		{"qt-menu", qtForm, "key Tab alt+f"},
		{"gtk3-widgets", "gtk3-widget-factory", ""},
		{"gtk3-widgets-dark", "GTK_THEME=Adwaita:dark gtk3-widget-factory", "key alt+2"},
		{"calculator", "galculator", ""},
		{"editor-menu", "mousepad", "key alt+f"},
		{"qt-colours", qt + " colour Fusion 9", ""},
		{"page-shop", browser + ` "file://$PWD/bench/labels/shop.html"`, ""},
		{"openbox-settings", "obconf --tab 2", ""},
		{"gtk3-demo-dark", "GTK_THEME=Adwaita:dark gtk3-demo", ""},
		{"editor-settings-large", "GDK_DPI_SCALE=1.5 mousepad --preferences", ""},
		{"gtk4-demo", "gtk4-demo", ""},
		{"qt-fonts-classic", qt + " font Windows 11", ""},
		{"qt-files-small", qt + " file Fusion 8", ""},
		{"browser-settings-dark", browser + " --force-dark-mode about:blank", "key ctrl+l type 'chrome://settings/appearance\n'"},
		{"browser-flags", browser + " about:blank", "key ctrl+l type 'chrome://flags\n'"},
	},
	"held-out": {
		{"geany-settings", gtkLook("Greybird", "Cantarell 11") + "geany --new-instance", "key ctrl+alt+p"},
		{"archiver-dark", gtkLook("Arc-Dark", "Liberation Sans 10") + "xarchiver", "key alt+c"},
		{"qalculate", gtkLook("Arc", "Noto Sans 10") + "qalculate-gtk", ""},
		{"gtk3-icons-contrast", gtkLook("HighContrast", "DejaVu Serif 12") + "gtk3-icon-browser", ""},
		{"zenity-form", gtkLook("Greybird-dark", "Nimbus Sans 14") + `zenity --forms --text="New contact" --add-entry="Given name" ` +
			`--add-entry=Surname --add-password=Passphrase --add-combo=Group --combo-values="Family|Work" --add-calendar=Birthday`, ""},
		{"featherpad-menu", "featherpad --standalone", "key alt+o"},
		{"speedcrunch-large", "QT_FONT_DPI=120 speedcrunch", "key ctrl+2 ctrl+3"},
		{"browser-clear-data", browser + " about:blank", "key ctrl+l type 'chrome://settings/clearBrowserData\n'"},
		{"page-python", browser + " file:///usr/share/doc/python3/html/index.html", ""},
	},
}
