package forward

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/link/relaywire"
)

const (
	spliceBuffer = 8 << 10         // each way, for each limb
	drainTimeout = 5 * time.Second // for a limb to take a closing brain's last bytes
)

func (r *Relay) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+relaywire.TrunkPath, func(w http.ResponseWriter, req *http.Request) {
		if ws, err := websocket.Accept(w, req, nil); err == nil {
			r.trunks.ServeConn(link.WebSocketConn(ws))
		}
	})
	mux.HandleFunc("GET "+relaywire.SplicePath+"{key}", r.serveLimb)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// The server's Close does not wait for a hijacked connection, so ours must.
		r.mu.Lock()
		open := r.ctx.Err() == nil
		if open {
			r.workers.Add(1)
			defer r.workers.Done()
		}
		r.mu.Unlock()
		if !open {
			refuse(w, relaywire.NoBrain)
			return
		}
		mux.ServeHTTP(w, req)
	})
}

func refuse(w http.ResponseWriter, why relaywire.Refusal) {
	w.Header().Set(relaywire.RefusalHeader, strconv.Itoa(int(why)))
	// Not a 5xx, for which a reverse proxy might take the relay out of service.
	http.Error(w, why.Error(), http.StatusConflict)
}

func (r *Relay) serveLimb(w http.ResponseWriter, req *http.Request) {
	key, err := identity.ParsePublicKey(req.PathValue("key"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b, refusal := r.reserveSplice(key)
	if refusal != 0 {
		refuse(w, refusal)
		return
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		b.splices--
	}()
	ws, err := websocket.Accept(w, req, nil)
	if err != nil {
		return
	}
	limb := link.WebSocketConn(ws)
	defer func() { _ = limb.Close() }()
	defer context.AfterFunc(r.ctx, func() { _ = limb.Close() })()
	ctx, cancel := context.WithTimeout(r.ctx, registerTimeout)
	defer cancel()
	if s, err := b.trunk.Open(ctx); err == nil {
		splice(limb, s)
	}
}

func (r *Relay) reserveSplice(key identity.PublicKey) (*brain, relaywire.Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.brains[key]
	if b == nil {
		return nil, relaywire.NoBrain
	}
	if b.splices >= link.MaxSplices {
		return nil, relaywire.Full
	}
	b.splices++
	return b, 0
}

// splice copies both ways until either end hangs up. The brain watches for a
// silent limb, but only after its first bytes, so the relay waits for those.
func splice(limb net.Conn, brain link.Stream) {
	defer context.AfterFunc(brain.Context(), func() { _ = limb.SetWriteDeadline(time.Now().Add(drainTimeout)) })()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.CopyBuffer(limb, brain, make([]byte, spliceBuffer))
		_ = limb.Close()
	}()
	_ = limb.SetReadDeadline(time.Now().Add(registerTimeout)) // never fails
	buf := make([]byte, spliceBuffer)
	if n, err := limb.Read(buf); err == nil {
		_ = limb.SetReadDeadline(time.Time{})
		if _, err := brain.Write(buf[:n]); err == nil {
			_, _ = io.CopyBuffer(brain, limb, buf)
		}
	}
	_ = brain.Close()
	<-done
}
