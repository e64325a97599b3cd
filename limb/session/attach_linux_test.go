package session_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/limb/reflex"
	"limbic/limb/session"
)

const personsPages = `<title>Mail</title><button onclick="hit('archive')">Archive</button>
-- front
<title>Shop</title><div id="host"></div><div id="tile">Tile</div><iframe src="{{other}}/framed"></iframe>
<button id="stock">Stock</button><p></p><input type="file" aria-label="List" onchange="truth({ file: files[0].name })">
<script>
  host.attachShadow({ mode: 'closed' }).innerHTML = '<input aria-label="Nickname" oninput="truth({ nickname: value })">';
  tile.addEventListener('click', () => hit('tile'));
  stock.onclick = async () => { $('p').textContent = await (await fetch('say?ms=200&text=17 left')).text(); };
</script>
-- framed
<button onclick="hit('framed')">Voucher</button>
-- own
<title>Own</title><input aria-label="Word" oninput="truth({ word: value })"><button onclick="hit('own')">Go</button>`

func TestAttachedToAPersonsBrowser(t *testing.T) {
	for _, mode := range []string{"headless", "headed"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := serve(t, pages(personsPages))
			p := newPerson(t, mode == "headed", s.here)
			mail := p.tab("Mail")
			ask[any](p, "", "Target.createTarget", params{"url": s.here + "/front"})
			shop := p.tab("Shop")
			shopInFront := func() bool {
				return p.holds(shop, "document.readyState === 'complete' && !document.hidden") && p.holds(mail, "document.hidden")
			}
			drivertest.Until(t, "the second tab to show", shopInFront)

			tap := newTap(t, p.endpoint)
			set := ownSet(t, session.Config{Home: t.TempDir(), CDP: tap.endpoint})
			newUser(t, set, s).play(`
				analyze -> ~"Shop"; ~textbox "Nickname"; ~button "Voucher"
				type?name=Nickname&text=Wren
				click?name=Tile
				click?name=Voucher
				click?name=Stock -> ~17 left
				grant browser.upload
				attach?name=List&artifact={{file}}
				tabs/close -> no_grant
				tabs/list
				tabs/close?urn=@("Mail") -> no_grant
				tabs/switch?urn=@("Mail")
				click?name=Archive
				navigate?url={{here}}/own&profile=work -> unsupported`)
			newUser(t, set, s).play(`
				navigate?url={{here}}/own
				type?name=Word&text=pear
				click?name=Go
				= {"nickname": "Wren", "tile": 1, "framed": 1, "file": "stock.csv", "archive": 1, "word": "pear", "own": 1}`)
			set.Close()

			for _, method := range slices.Concat(tap.take()...) {
				if method == "Target.activateTarget" || method == "Page.bringToFront" || method == "Browser.close" {
					t.Errorf("the limb sent %s", method)
				}
			}
			drivertest.Until(t, "the person's tabs to be as they were", shopInFront)
			if tabs := p.tabs(); len(tabs) != 2 {
				t.Errorf("the browser has the tabs %v", tabs)
			}

			// A later limb finds the browser by its port or its folder, and works on pages that another has used.
			for _, address := range []string{p.port, p.profile} {
				later := ownSet(t, session.Config{Home: t.TempDir(), CDP: address})
				newUser(t, later, s).play(`
					type?name=Nickname&text=x&clear=true -> ~"Shop"
					analyze -> ~clickable "Tile"
					tabs/list
					tabs/switch?urn=@("Mail")
					screenshot -> ~image/jpeg
					tabs/open?url={{here}}/own
					screenshot -> ~image/jpeg`)
				later.Close()
			}
		})
	}
}

func TestAttachingToWhatIsNoBrowser(t *testing.T) {
	s := serve(t, nil)
	for _, address := range []string{s.here, t.TempDir()} {
		newUser(t, ownSet(t, session.Config{Home: t.TempDir(), CDP: address}), s).step("analyze -> no_browser; ~--remote-debugging-port")
	}
}

func TestAClickTakesAtMostFourRoundTrips(t *testing.T) {
	t.Parallel()
	s := serve(t, pages(`<title>Plain</title><button onclick="hit('go'); $('p').textContent++">Go</button><p>0</p>`))
	p := newPerson(t, false, s.here)
	p.tab("Plain")
	tap := newTap(t, p.endpoint)
	u := newUser(t, ownSet(t, session.Config{Home: t.TempDir(), CDP: tap.endpoint}), s)
	u.step("wait_for?expect=element~button Go")
	for _, click := range []string{"click?name=Go", "click?ref=e1", "click?role=button&name=Go"} {
		// A reply may overtake commands that did not wait for it, which only ever adds to the count.
		var fewest [][]string
		for range 3 {
			u.step("analyze")
			tap.take()
			u.step(click + " -> ok")
			if trips := tap.take(); fewest == nil || len(trips) < len(fewest) {
				fewest = trips
			}
		}
		if len(fewest) == 0 || len(fewest) > 4 {
			t.Errorf("%s took %d round trips: %v", click, len(fewest), fewest)
		}
	}
	u.truth(`{"go": 9}`)
}

// Each element of the page that has an id starting with t is compared.
func TestRolesAndNamesAgreeWithChrome(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("testdata/names.html")
	must(t, err)
	s := serve(t, pages(string(page)))
	p := newPerson(t, false, s.here)
	tab := p.tab("Named")
	u := newUser(t, ownSet(t, session.Config{Home: t.TempDir(), CDP: p.endpoint}), s)

	type value struct{ Value string }
	type node struct {
		BackendDOMNodeID int
		Role, Name       value
	}
	nodes := ask[struct{ Nodes []node }](p, tab, "Accessibility.getFullAXTree", nil).Nodes
	ids := regexp.MustCompile(`\bid="(t-[\w-]+)"`).FindAllStringSubmatch(string(page), -1)
	if len(ids) < 50 {
		t.Fatalf("the page has only %d subjects", len(ids))
	}
	for _, id := range ids {
		object := ask[struct{ Result struct{ ObjectID string } }](p, tab, "Runtime.evaluate", params{"expression": "$('#" + id[1] + "')"})
		backend := ask[struct{ Node struct{ BackendNodeID int } }](p, tab, "DOM.describeNode", params{"objectId": object.Result.ObjectID})
		i := slices.IndexFunc(nodes, func(n node) bool { return n.BackendDOMNodeID == backend.Node.BackendNodeID })
		if i < 0 {
			t.Errorf("%s is not in Chrome's tree", id[1])
			continue
		}
		role, name := nodes[i].Role.Value, strings.Join(strings.Fields(nodes[i].Name.Value), " ")
		if role == "DisclosureTriangle" { // which is no role of ARIA's
			role = "button"
		}
		got, _ := u.step("find?selector=%23" + id[1]).Fields["element"].(reflex.Element)
		if got.Role != role || got.Name != name {
			t.Errorf("%s is %s %q, and to Chrome %s %q", id[1], got.Role, got.Name, role, name)
		}
	}
}
