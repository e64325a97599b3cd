package todo

import (
	"errors"
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASaveDuringAWriteComesAfterIt(t *testing.T) {
	d := newDesk(t, "old\n")
	var writer sync.WaitGroup
	d.check(edit(d.path, true, func(old []byte) ([]byte, error) {
		if _, err := unix.Open(d.path, unix.O_WRONLY|unix.O_NONBLOCK, 0); !errors.Is(err, unix.EWOULDBLOCK) {
			t.Fatalf("a writer was not kept out: %v", err)
		}
		writer.Go(func() { d.check(os.WriteFile(d.path, []byte("saved\n"), 0)) })
		return append([]byte("a longer mark "), old...), nil
	}))
	if writer.Wait(); d.text() != "saved\n" {
		t.Errorf("the file has %q", d.text())
	}
}

func TestHalfASaveIsNotRead(t *testing.T) {
	d := newDesk(t, "old\n")
	saving, err := os.Create(d.path)
	if err != nil {
		t.Fatal(err)
	}
	for _, write := range []bool{false, true} {
		if err := editOnce(d.path, write, false, func([]byte) ([]byte, error) { return nil, nil }); !errors.Is(err, errHeld) {
			t.Errorf("with write %v: %v", write, err)
		}
	}
	d.check(saving.Close())
}
