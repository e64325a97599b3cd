package link

import (
	"context"
	"net"
	"testing"

	"github.com/hashicorp/yamux"

	"limbic/protocol/identity"
)

// FuzzControl holds that no bytes on the control stream crash or hang a link.
func FuzzControl(f *testing.F) {
	f.Add([]byte{controlStop, 0, 0, 0, 3, controlAbort, 0, 0, 0, 3})
	f.Add([]byte{controlClose, 0, 0, 0, 2, 'o', 'k'})
	f.Add([]byte{controlClose, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, control []byte) {
		ours, theirs := net.Pipe()
		go func() {
			session, _ := yamux.Client(theirs, nil)
			if s, err := session.OpenStream(); err == nil {
				_, _ = s.Write(control)
				_ = s.Close()
			}
		}()
		l, err := newMux(context.Background(), ours, identity.PublicKey{}, Local, endToEnd, false)
		if err != nil {
			t.Fatal(err)
		}
		<-l.Done()
		if len(l.Err().Error()) > 2*MaxReason {
			t.Errorf("the error is %q", l.Err())
		}
	})
}
