package catalog

import (
	"strings"
)

// Phrasing is how people ask for an action, with some of its arguments fixed.
//
// In a phrase, (a|b c) is a choice, [a|b] may be left out, and {arg:kind} is an argument,
// read as package nl reads that kind. The first of each choice is the one that is shown.
// A phrase of browser://page serves desktop://screen too, where that has the verb.
type Phrasing struct {
	URI     string // the action, and the fixed arguments as its query
	Phrases []string
}

const (
	thePage   = "(the|this|the current|) (page|web page|webpage)"
	plPage    = "[tę|tą|bieżącą|aktualną] stronę"
	visit     = "(open|go to|navigate to|visit|browse to|load|head to|pull up|take me to) [[the] (page|site|website|address|url)] {url:url}"
	plVisit   = "(otwórz|przejdź (do|na)|wejdź (na|do)|idź (do|na)|odwiedź|załaduj|wczytaj) [stronę|strony|adres|adresu|witrynę] {url:url}"
	plNewTab  = "w nowej (karcie|zakładce)"
	inField   = "(into|in) {name:field}"
	plInField = "(w|do) {name:field}"
	typeIn    = "(type|enter|write|input|put)"
	plType    = "(wpisz|wprowadź|napisz|wstaw)"
	scrollThe = "scroll [" + thePage + "]"
	plScroll  = "(przewiń|przeskroluj) [stronę|ekran]"
	pixels    = "(pixels|px)"
	plPixels  = "(pikseli|piksele|px)"
	percent   = "{value:percent} [percent|per cent|procent|%]"
	show      = "(list|show [me])"
	plShow    = "(pokaż|wypisz|wyświetl|wylistuj) [mi] [listę]"
	whatIs    = "(what is|what's|get|show [me]) (the|) [current]"
	theDialog = "(the|this|) (dialog|alert|prompt)"
	theChat   = "(to|in|on) (the|) chat"
	plChat    = "(na czacie|na czat|do czatu|w czacie)"
)

// Phrasebook lists the phrases in English and Polish; the first that fits a sentence wins.
// Whatever closes something, or reaches the shell or files, takes its object only in quotes.
var Phrasebook = []Phrasing{
	{"browser://page/navigate", []string{visit, plVisit}},
	{"browser://page/back", []string{"(go|navigate|) back [a page|one page|to the previous page]", "go to the previous page",
		"(wróć|cofnij się|przejdź) do poprzedniej strony", "(wróć|cofnij się|przejdź) na poprzednią stronę", "[przejdź|idź|wróć] wstecz", "(wróć|cofnij się) [o [jedną] stronę]"}},
	{"browser://page/forward", []string{"(go|navigate) forward [a page|one page]", "(przejdź|idź) (do przodu|naprzód)"}},
	{"browser://page/reload", []string{"(reload|refresh) (" + thePage + "|)", "(odśwież|przeładuj) (" + plPage + "|)"}},
	{"browser://page/analyze", []string{"(look at|analyze|analyse|describe) (" + thePage + "|the screen|the desktop)",
		"(what is|what's) (on the screen|on this page|)", "(przeanalizuj|opisz) (" + plPage + "|ekran|pulpit)", "co (jest|widać) (na ekranie|)"}},
	{"browser://page/read", []string{"read [me] (" + thePage + "|the screen)", "(przeczytaj|odczytaj) (" + plPage + "|ekran)"}},
	{"browser://page/screenshot", []string{"(take|make|capture|grab|get|) (a|) (screenshot|screen shot) [of " + thePage + "|of the screen]",
		"(zrób|wykonaj|) (zrzut ekranu|zrzut strony|screenshot|screenshota|screena)"}},
	{"browser://page/find", []string{"(find|locate) {name:sure}", "(znajdź|odszukaj) {name:sure}"}},
	{"browser://page/key", []string{"(press|hit) {key:key}", "(naciśnij|wciśnij|użyj skrótu) {key:key}"}},
	{"browser://page/click?count=2", []string{"(double-click|double click|doubleclick) [on] {name:any}",
		"(kliknij (dwukrotnie|dwa razy|podwójnie)|dwukrotnie kliknij) [w|na] {name:any}"}},
	{"browser://page/click?button=right", []string{"(right-click|right click) [on] {name:any}", "kliknij prawym [przyciskiem|klawiszem] [myszy] [w|na] {name:any}"}},
	{"browser://page/click", []string{"(click|tap|left-click) [on] {name:any}", "(press|hit|push) {name:sure}", "(follow|open) {name:link}",
		"(kliknij|stuknij) [w|na] {name:any}", "(naciśnij|wciśnij) {name:sure}", "otwórz {name:link}"}},
	{"browser://page/hover", []string{"hover (over|on|) {name:any}", "move the (mouse|pointer|cursor) (over|to) {name:any}", "najedź [myszą|myszką|kursorem] na {name:any}"}},
	{"browser://page/focus", []string{"focus [on] {name:field!}", "ustaw (fokus|kursor) (w|na) {name:field}"}},
	{"browser://page/type", []string{"(type [in]|enter) [the text] {text:literal}",
		typeIn + " [the text] {text:literal} " + inField, typeIn + " {text:words} (into|in) {name:field!}", "in {name:field!} [,] " + typeIn + " {text:words}",
		"(wpisz|wprowadź) [tekst] {text:literal}",
		plType + " [tekst] {text:literal} " + plInField, plType + " {text:words} (w|do) {name:field!}", "w {name:field!} [,] " + plType + " {text:words}"}},
	{"browser://page/type?clear=true", []string{"fill (in|) {name:field} with {text:literal}", "wypełnij {name:field} (tekstem|wartością|) {text:literal}"}},
	{"browser://page/type?clear=true&text=", []string{"clear {name:field!}", "wyczyść {name:field!}"}},
	{"browser://page/select", []string{"(choose|select|pick) {value:quoted} (in|from) {name:list}", "(choose|select|pick) {value:words} (in|from) {name:list!}",
		"wybierz [opcję] {value:quoted} (z|w|na) {name:list}", "wybierz {value:words} (z|w|na) {name:list!}", "(z|w|na) {name:list!} [,] wybierz {value:words}"}},
	{"browser://page/check", []string{"tick {name:box}", "check {name:box!}", "zaznacz {name:box}"}},
	{"browser://page/check?checked=false", []string{"(untick|uncheck) {name:box}", "odznacz {name:box}"}},
	{"browser://page/scroll?dy=600", []string{scrollThe + " down [" + thePage + "|a bit|a little]", plScroll + " (w dół|niżej)"}},
	{"browser://page/scroll?dy=-600", []string{scrollThe + " up [" + thePage + "|a bit|a little]", plScroll + " (w górę|wyżej)"}},
	{"browser://page/scroll?dx=600", []string{scrollThe + " [to the] right", plScroll + " w prawo"}},
	{"browser://page/scroll?dx=-600", []string{scrollThe + " [to the] left", plScroll + " w lewo"}},
	{"browser://page/scroll?dy=16777216", []string{"scroll [down] to the (bottom|end) [of " + thePage + "]", plScroll + " (na [sam] dół|do dołu|do końca|na koniec) [strony]"}},
	{"browser://page/scroll?dy=-16777216", []string{"scroll [up] to the top [of " + thePage + "]", plScroll + " (na [samą] górę|do góry|do początku|na początek) [strony]"}},
	{"browser://page/scroll", []string{"scroll [down|up] to {name:any}", "scroll down [by] {dy:number} " + pixels, "scroll up [by] {dy:-number} " + pixels,
		plScroll + " do {name:any}", plScroll + " w dół [o] {dy:number} " + plPixels, plScroll + " w górę [o] {dy:-number} " + plPixels}},
	{"browser://page/drag", []string{"drag {name:sure} (to|onto) {to:quoted}", "przeciągnij {name:sure} (na|do) {to:quoted}"}},
	{"browser://page/wait_for", []string{"wait for [the text] {expect:text} [to appear]", "wait until [the text] {expect:text} (appears|shows|is shown|is visible)",
		"(poczekaj|zaczekaj|czekaj) (na|[,] aż pojawi się) [tekst|napis] {expect:text}"}},
	{"browser://page/dialog?accept=true", []string{"(accept|confirm) " + theDialog, "(zaakceptuj|potwierdź) (okno dialogowe|dialog|alert)"}},
	{"browser://page/dialog?accept=false", []string{"(dismiss|cancel) " + theDialog, "(odrzuć|anuluj) (okno dialogowe|dialog|alert)"}},
	{"browser://page/pdf", []string{"(save|print|export) " + thePage + " (as|to) (a|) PDF", "(zapisz|wydrukuj) " + plPage + " (jako|do) PDF"}},
	{"browser://page/links", []string{show + " [all] (the|) links", plShow + " (linki|linków)"}},
	{"browser://tabs/list", []string{show + " [all] (the|my|) [open] tabs", "(which|what) tabs are open", plShow + " [wszystkie] [otwarte] (karty|kart)"}},
	{"browser://tabs/open", []string{visit + " in (a|) new tab", "open {name:link} in (a|) new tab", "open a new tab (with|at) {url:url}", plVisit + " " + plNewTab, plNewTab + " " + plVisit}},
	{"browser://tabs/close", []string{"close (the|this|the current|current|) tab", "zamknij [tę|tą|bieżącą|aktualną] (kartę|zakładkę)"}},
	{"browser://file/download", []string{"download [the file] {name:quoted}", "download {url:address}", "(pobierz|ściągnij) [plik] {name:quoted}", "(pobierz|ściągnij) [plik] {url:address}"}},

	{"desktop://screen/menu", []string{"(choose|select|click) {path:menu} (from|in) the menu", "wybierz z menu {path:menu}", "wybierz {path:menu} z menu"}},
	{"desktop://screen/open_app", []string{"(open|start|launch) (the|) {name:proper} app", "(open|start|launch) (the|) {name:app} application",
		"(open|start|launch) [the] (app|application|program) {name:proper}",
		"(open|start|launch) {name:app}", "(uruchom|otwórz|włącz) (aplikację|program) {name:proper}", "(uruchom|otwórz) {name:app}"}},
	{"desktop://window/list", []string{show + " [all] (the|my|) [open] windows", "(which|what) windows are open", plShow + " [wszystkie] [otwarte] (okna|okien)"}},
	{"desktop://window/focus", []string{"(switch to|focus|activate) (the|) {window:proper} window", "(switch to|focus|activate) [the] window {window:proper}",
		"(przełącz [się] (na|do)|aktywuj) (okno|okna) {window:proper}"}},
	{"desktop://window/close", []string{"close (the|) {window:quoted} window", "close [the] window {window:quoted}", "zamknij okno {window:quoted}"}},
	{"desktop://clipboard/read", []string{"(read|show) the clipboard", "(odczytaj|pokaż) schowek"}},
	{"desktop://clipboard/write", []string{"copy {text:quoted} to (the|) clipboard", "skopiuj {text:quoted} do schowka"}},

	{"shell://process/run", []string{"(run|execute) (the|) [shell] command {command:quoted}", "(wykonaj|uruchom) (polecenie|komendę) {command:quoted}"}},
	{"fs://file/read", []string{"(read|show) (the|) file {path:quoted}", "(przeczytaj|odczytaj|pokaż) plik {path:quoted}"}},
	{"fs://file/list", []string{show + " (the|) files in {path:quoted}", plShow + " (pliki|plików) w [folderze|katalogu] {path:quoted}"}},
	{"intent://volume/get", []string{whatIs + " volume", "(jaka jest|podaj|pokaż) głośność"}},
	{"intent://volume/set", []string{"(set|change|turn) (the|) volume [up|down] to " + percent, "volume [to] " + percent, "(ustaw|zmień) głośność (na|do) " + percent}},
	{"intent://volume/set?muted=true", []string{"mute (the|) (sound|audio|volume|speakers)", "mute", "(wycisz|wyłącz) (dźwięk|głośniki)", "wycisz"}},
	{"intent://volume/set?muted=false", []string{"unmute (the|) (sound|audio|volume|speakers)", "unmute", "(włącz|przywróć) dźwięk"}},
	{"intent://brightness/get", []string{whatIs + " [screen] brightness", "(jaka jest|podaj|pokaż) jasność [ekranu]"}},
	{"intent://brightness/set", []string{"(set|change|turn) (the|) [screen] brightness [up|down] to " + percent, "(ustaw|zmień) jasność [ekranu] (na|do) " + percent}},
	{"intent://wifi/get", []string{"is (the|) Wi-Fi (on|off|enabled)", "czy Wi-Fi jest (włączone|wyłączone)"}},
	{"intent://wifi/set?value=true", []string{"(turn|switch) [the] Wi-Fi on", "(turn on|switch on|enable) [the] Wi-Fi", "włącz Wi-Fi"}},
	{"intent://wifi/set?value=false", []string{"(turn|switch) [the] Wi-Fi off", "(turn off|switch off|disable) [the] Wi-Fi", "wyłącz Wi-Fi"}},
	{"intent://timezone/get", []string{whatIs + " (time zone|timezone)", "(jaka jest strefa czasowa|podaj strefę czasową)"}},
	{"intent://timezone/set", []string{"(set|change) (the|) (time zone|timezone) to {value:zone}", "(ustaw|zmień) strefę czasową na {value:zone}"}},
	{"intent://lock/get", []string{"is the screen locked", "czy ekran jest zablokowany"}},
	{"intent://lock/run", []string{"lock (the|my|) (screen|computer)", "zablokuj (ekran|komputer)"}},
	{"intent://notify/run", []string{"(notify me [that]|show [a|the] notification) {text:quoted}", "(pokaż|wyświetl) powiadomienie {text:quoted}"}},

	{"proc://limbic/run", []string{"run (the|) [stored] process {name:name}", "run (the|) skill {skill:name}",
		"(uruchom|wykonaj) [zapisany] proces {name:name}", "(uruchom|wykonaj) umiejętność {skill:name}"}},
	{"proc://limbic/list", []string{show + " (the|) (stored processes|skills)", plShow + " (zapisane procesy|umiejętności)"}},
	{"chat://message/post", []string{"(post|write|say|send) {text:quoted} " + theChat, "(post|write|say|send) " + theChat + " {text:quoted}",
		"(napisz|wyślij) " + plChat + " {text:quoted}", "(napisz|wyślij) {text:quoted} " + plChat}},
	{"chat://message/list", []string{"(show [me]|read) (the|) chat [messages]", plShow + " czat"}},
	{"runtime://link/ping", []string{"ping"}},
}

// Phrases gives one plain wording of each of the action's phrases; {name} stands for an argument.
func (a *Action) Phrases() (plain []string) {
	own := a.URI()
	for _, phrasing := range Phrasebook {
		name, _, _ := strings.Cut(phrasing.URI, "?")
		if name == own || strings.Replace(name, "browser://page/", "desktop://screen/", 1) == own {
			for _, phrase := range phrasing.Phrases {
				plain = append(plain, Plain(phrase))
			}
		}
	}
	return plain
}

// Plain words a phrase with the first of each choice, and without what may be left out.
// An argument that needs quotes is shown in them.
func Plain(phrase string) string {
	var out strings.Builder
	depth, hiddenAt := 0, 0 // hiddenAt is the depth of the group that is being passed over
	for _, r := range phrase {
		switch r {
		case '(', '[':
			if depth++; r == '[' && hiddenAt == 0 {
				hiddenAt = depth
			}
		case '|':
			if hiddenAt == 0 {
				hiddenAt = depth
			}
		case ')', ']':
			if hiddenAt == depth {
				hiddenAt = 0
			}
			depth--
		default:
			if hiddenAt == 0 {
				out.WriteRune(r)
			}
		}
	}
	words := strings.Fields(out.String())
	for i, word := range words {
		if arg, kind, isArg := strings.Cut(word, ":"); isArg {
			if words[i] = arg + "}"; !strings.Contains(" url} address} key} number} -number} percent} zone} name} ", " "+kind+" ") {
				words[i] = `"` + words[i] + `"`
			}
			if kind == "link}" {
				words[i] = "link " + words[i]
			}
		}
	}
	return strings.Join(words, " ")
}
