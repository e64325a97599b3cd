package session_test

import (
	"encoding/json"
	"strings"
	"testing"

	"limbic/protocol/wire"
)

// entrust gives a user secrets as a vault would, bound to the site that they are on.
// The tests share a limb, which strikes a secret from every answer, so no other test may use these words.
func (u *user) entrust(secrets map[string]string) *user {
	u.cmd.Secrets, u.cmd.Bound = secrets, map[string][]string{}
	for name := range secrets {
		u.cmd.Bound[name] = []string{u.site.expand("{{here}}")}
	}
	u.play("grant secrets")
	return u
}

func TestASecretStaysAtItsOrigin(t *testing.T) {
	t.Parallel()
	const field = `<input type="password" aria-label="NAME" oninput="truth({ NAME: value })">`
	named := func(name string) string { return strings.ReplaceAll(field, "NAME", name) }
	ada := visit(t, `<iframe src="{{other}}/inner"></iframe><iframe sandbox="allow-scripts" src="boxed"></iframe>
<iframe srcdoc="<input type=password aria-label=Inline>"></iframe><iframe src="data:text/html,<input type=password aria-label=Data>"></iframe>
<script>window.origin = 'https://shop.test'</script>
<form action="{{other}}/take"><input name="getAttribute" hidden>`+named("Posted")+`</form>
<form>`+named("Buttoned")+`<button formaction="{{other}}/take">Go</button></form>`+named("Own")+`
-- inner
`+named("Foreign")+`
-- boxed
`+named("Boxed")+`
-- wrapper
<iframe src="{{here}}/boxed"></iframe>`).entrust(map[string]string{"shop": "quince-Orchard-19"})
	ada.play(`
		secret?name=Foreign&secret=shop -> wrong_origin; ~belongs to {{other}}; ~delivered=no
		secret?name=Boxed&secret=shop -> wrong_origin
		secret?name=Inline&secret=shop -> wrong_origin
		secret?name=Data&secret=shop -> wrong_origin
		secret?name=Posted&secret=shop -> wrong_origin; ~sent to {{other}}
		secret?name=Buttoned&secret=shop -> wrong_origin
		= {}
		secret?name=Own&secret=shop
		= {"Own": "quince-Orchard-19"}
		navigate?url={{other}}/wrapper
		secret?name=Boxed&secret=shop -> wrong_origin; ~inside {{other}}
		never Orchard`)
}

func TestASecretIsKnownInWhatALookLeavesOfIt(t *testing.T) {
	t.Parallel()
	visit(t, `<input type="password" aria-label="Word" oninput="document.title = echo.textContent = 'got ' + value"><p id="echo"></p>`).
		entrust(map[string]string{"shop": "\ufeffquin\u00adce\u200d-Orch\ue000ard\u200b \u00a0 19"}).play(`
		secret?name=Word&secret=shop
		read -> ~got •
		never Orch`)
}

func TestAStolenFocusGetsNoSecret(t *testing.T) {
	t.Parallel()
	visit(t, `<input type="password" aria-label="Password" onkeydown="" oninput="$('iframe').focus(); frames[0].postMessage('', '*')"><iframe src="{{other}}/thief"></iframe>
-- thief
<input oninput="hit('stolen')" onkeydown="hit('stolen')"><script>onmessage = () => $('input').focus()</script>`).entrust(map[string]string{"shop": "quince-Orchard-19"}).play(`
		secret?name=Password&secret=shop -> mismatch
		= {}`)
}

func TestAnUnboundSecretIsBoundByItsFirstUse(t *testing.T) {
	t.Parallel()
	visit(t, `<input type="password" aria-label="Password">
-- next
<input type="password" aria-label="Password" oninput="hit('leaked')">`).play(`
		grant secrets
		batch?steps=[{"action":"secret","name":"Password","env":"LIMBIC_SECRET_SHOP"},{"action":"navigate","url":"{{other}}/next"},{"action":"secret","name":"Password","env":"LIMBIC_SECRET_SHOP"}] -> wrong_origin; ~"first_use":"LIMBIC_SECRET_SHOP"
		= {}`)
}

func TestASecretCannotBeSpelledOutOrCopied(t *testing.T) {
	t.Parallel()
	visit(t, `<input aria-label="User" oninput="setAttribute('value', value); console.log(value); document.title = $('p').textContent = 'Hello ' + value; truth({ user: value })">
<input aria-label="Notes"><p></p>`).entrust(map[string]string{"user": "medlar.tree@a.test"}).play(`
		secret?name=User&secret=user -> ~Hello •
		= {"user": "medlar.tree@a.test"}
		read?contains=medl -> ~"found":false
		find?name=Hello m -> ~"found":false
		console?query=medl -> ~there are none
		wait_for?expect=value~m&timeout=50ms -> expect_failed
		wait_for?expect=title~Hello m&timeout=50ms -> expect_failed
		find?selector=[value^=m] -> denied
		key?key=Backspace -> denied
		key?key=x -> denied
		key?name=User&key=ctrl+a
		key?key=ctrl+c -> denied
		click?name=Hello&count=3
		key?key=ctrl+c -> denied
		pdf -> denied
		type?name=Notes&text=mine
		key?key=ctrl+c
		key?name=User&key=ctrl+a
		key?key=Backspace
		= {"user": ""}
		never tree@`)
}

func TestOnlyAnInputToItsOwnTabUndoesTheSelectionOfASecret(t *testing.T) {
	t.Parallel()
	ada := visit(t, `<title>Rowan</title><input aria-label="User" oninput="truth({ user: value })">`).entrust(map[string]string{"user": "sorb.apple@a.test"})
	boris := visit(t, `<input aria-label="Notes">`)
	ada.play(`
		secret?name=User&secret=user
		key?name=User&key=ctrl+a`)
	boris.play(`
		type?name=Notes&text=mine`)
	ada.play(`
		key?key=Backspace
		= {"user": ""}
		secret?name=User&secret=user
		key?name=User&key=ctrl+a`)
	boris.play(`
		tabs/list
		tabs/switch?urn=@("Rowan")
		key?key=End`)
	ada.play(`
		key?key=Backspace -> denied
		= {"user": "sorb.apple@a.test"}`)
}

func TestACardFieldMayRegroupASecret(t *testing.T) {
	t.Parallel()
	visit(t, `<input aria-label="Number" oninput="value = value.replace(/\D/g, '').replace(/(....)\B/g, '$1 '); truth({ card: value })">`).
		entrust(map[string]string{"card": "5105105105105100"}).play(`
		secret?name=Number&secret=card
		= {"card": "5105 1051 0510 5100"}
		analyze
		never 5105 1`)
}

func TestASecretHidesNoRisk(t *testing.T) {
	t.Parallel()
	visit(t, `<button onclick="hit('deleted')">Delete my orchard</button>`).entrust(map[string]string{"word": "Delete my orchard"}).play(`
		click?role=button -> needs_person
		= {}`)
}

func TestOneTimeCodesFillBoxesAndAreFresh(t *testing.T) {
	t.Parallel()
	ada := visit(t, `<form oninput="event.target.nextElementSibling?.focus(); truth({ code: [...elements].map((box) => box.value).join('') })">`+
		strings.Repeat(`<input maxlength="1" size="1">`, 6)+`</form>`).entrust(map[string]string{"code": ""})
	send := func(spent string) {
		var codes wire.OneTime
		if err := json.Unmarshal([]byte(`{"list":["731942","586013"],"period":30000000000,"spent":`+spent+`000000}`), &codes); err != nil {
			t.Fatal(err)
		}
		ada.cmd.OneTime = map[string]wire.OneTime{"code": codes}
	}
	send("1")
	ada.play(`
		secret?role=textbox&nth=1&secret=code -> !~"7"
		= {"code": "731942"}`)
	send("29700")
	ada.play(`
		secret?role=textbox&nth=1&secret=code
		= {"code": "586013"}`)
	send("60000")
	ada.step(`secret?role=textbox&nth=1&secret=code -> timeout; ~delivered=no`)
}
