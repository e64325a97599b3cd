package wire

import (
	"strings"
	"testing"
)

func TestVersionsAgreeOrNameTheOlderSide(t *testing.T) {
	if version, err := (Versions{MinProtocol, MaxProtocol + 5}).Agree(); version != MaxProtocol || err != nil {
		t.Errorf("got %d, %v", version, err)
	}
	for v, want := range map[Versions]string{{}: "upgrade the limb", {MaxProtocol + 1, MaxProtocol + 2}: "upgrade the brain"} {
		if _, err := v.Agree(); !Is(err, Unsupported) || AsError(err).Next != want {
			t.Errorf("%v gave %v", v, err)
		}
	}
}

func TestAGistIsNoSuccessButKeepsWhatHappened(t *testing.T) {
	gist := Result{Status: OK, Delivered: Yes, Seen: "much"}.Gist(frameTooLarge(1 << 30))
	if gist.OK() || gist.Delivered != Yes || gist.Seen != "" || gist.Error.Code != TooLarge || !strings.Contains(gist.Error.Message, "ended as ok") {
		t.Errorf("got %+v, %v", gist, gist.Error)
	}
}
