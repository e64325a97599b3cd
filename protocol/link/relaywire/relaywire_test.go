package relaywire

import (
	"bytes"
	"testing"
)

func FuzzParse(f *testing.F) {
	for kind, size := range bodySizes {
		f.Add(Frame{kind, 7, make([]byte, size)}.Append(nil))
	}
	f.Add(Frame{Data, 7, make([]byte, MaxPacket)}.Append(nil))
	f.Add(Frame{Data, 7, make([]byte, MaxPacket+1)}.Append(nil))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		frame, ok := Parse(datagram)
		if !ok {
			return
		}
		if IsQUIC(datagram) || len(datagram) > MaxFrame || !bytes.Equal(frame.Append(nil), datagram) {
			t.Errorf("%x was read as %+v", datagram, frame)
		}
		if (frame.Kind == Open || frame.Kind == Bind) && !bytes.Equal(frame.Request().Bytes(), frame.Body) {
			t.Errorf("%x was read as %+v", frame.Body, frame.Request())
		}
	})
}
